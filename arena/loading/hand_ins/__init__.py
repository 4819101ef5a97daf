"""A course platform's export, as one clean folder for each entrant."""
