"""Outside programs as entrants: their builds, their pipes, and the protocols that they speak."""
