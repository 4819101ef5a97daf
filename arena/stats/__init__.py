"""Intervals, sequential tests, ratings and DataFrames, as pure functions of the store."""
