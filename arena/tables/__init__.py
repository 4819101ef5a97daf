"""Figures, as pure functions of the store."""
