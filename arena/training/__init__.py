"""The trainer contract, and what every trainer gets: presets, the loop and checkpoints."""
