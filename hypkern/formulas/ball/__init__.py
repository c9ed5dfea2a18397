"""The row formulas of the Poincaré ball."""
