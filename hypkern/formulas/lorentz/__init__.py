"""The row formulas of the hyperboloid."""

from hypkern.formulas.lorentz import adam, basic, cones, conversions, layers

MODULES = (adam, basic, cones, conversions, layers)
