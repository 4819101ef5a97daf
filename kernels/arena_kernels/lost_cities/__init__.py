"""The Lost Cities players: their value network, their search and their self-play."""
