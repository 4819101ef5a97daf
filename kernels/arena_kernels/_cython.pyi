"""Cython's support code, shared by the kernels. It has no Python interface."""
