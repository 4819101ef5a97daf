"""The C header for compiled games, and its declarations for Cython."""
