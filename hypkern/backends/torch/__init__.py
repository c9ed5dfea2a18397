"""The `torch` backend, and the plain PyTorch forms that `torch.func` can go through."""
