"""Run entrants' code for the referee, here or in processes of their own.

Whatever goes wrong in that code comes out as a `Fault`.
"""
