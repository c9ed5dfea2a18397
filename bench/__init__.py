"""Benchmarks of hypkern beside its peers, and the oracle that measures their errors."""
