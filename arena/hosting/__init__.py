"""Run entrants' code for the match engine, here or in processes of their own.

Whatever goes wrong in that code comes out as a `Fault`.
"""
