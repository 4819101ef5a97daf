"""The built-in kernel sets."""
