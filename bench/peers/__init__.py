"""Other ways to compute each op, against which hypkern is timed."""

import torch

# geoopt is written in TorchScript, which torch 2.16 keeps only under a private name.
vars(torch.jit).setdefault("script", getattr(torch.jit._script, "script", lambda f: f))
