"""Exact solving for games whose histories are too many to list, but are products of few parts."""
