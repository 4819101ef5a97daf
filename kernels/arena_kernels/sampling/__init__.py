"""Sampling: rollouts, Monte Carlo CFR traversals, tree search and AIVAT."""
