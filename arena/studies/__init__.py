"""Studies: trainers compared over games, settings and seeds."""
