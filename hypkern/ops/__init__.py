"""The public ops: argument checks, broadcasting, autograd and registration with PyTorch."""
