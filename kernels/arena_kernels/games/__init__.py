"""The rules of the built-in games, each over a small state that is copied by value."""
