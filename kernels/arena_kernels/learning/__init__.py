"""Small neural networks on the CPU: their passes, losses and optimisers, on one or more threads."""
