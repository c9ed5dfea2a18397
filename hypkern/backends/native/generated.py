"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "3195b9773791d3ff"
