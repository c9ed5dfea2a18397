"""What all formulas are built from: primitives, special functions and the rules at the rim."""
