"""The networks and optimisers in torch, for a GPU. They store what the compiled ones do."""
