"""The manual's tables and plots, made from `bench/results`: `python -m bench.pages`."""
