"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "d464f8c77af56e2e"
