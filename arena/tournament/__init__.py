"""The round robin: its schedule, its queue of tasks, and the pools that work on them."""
