"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "f01c1d8c6deee265"
