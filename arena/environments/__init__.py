"""PettingZoo in both directions: our games as environments, and environments as our games."""
