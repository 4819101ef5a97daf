"""The compiled loops: game rules, tree building, solvers and rollouts.

Everything here is private to agent-arena. Input is checked once, where Python hands it over.
"""
