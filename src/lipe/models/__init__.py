"""PyTorch definitions of the networks and the loss."""
