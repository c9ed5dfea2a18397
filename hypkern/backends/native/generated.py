"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "47ef6ee5f221644d"
