"""The `triton` backend. `backend.py` plans the launches, and the other modules hold kernels."""
