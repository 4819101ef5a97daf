"""The built-in plugins. Each registers through an entry point, just as a third party does."""
