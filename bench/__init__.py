"""Benchmarks of hypkern beside its peers. Each module at this level is a command."""
