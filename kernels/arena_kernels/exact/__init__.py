"""Exact solving: a game in flat arrays, with its values, best responses and CFR."""
