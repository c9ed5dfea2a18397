"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "2a2228cc1ddbd128"
