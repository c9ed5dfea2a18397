"""How a call reaches a backend: the op protocol, plans, autograd and torch.compile."""
