"""The row formulas of the hyperboloid."""
