"""The networks in PyTorch, and the policies that they explain."""
