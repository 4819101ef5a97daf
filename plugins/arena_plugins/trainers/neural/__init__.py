"""What the neural trainers share: networks, their inputs, memories, and the average policy."""
