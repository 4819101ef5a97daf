"""Lost Cities: its rules, and its players' value network, search and self-play."""
