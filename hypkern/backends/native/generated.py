"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "ef08f748af121cc5"
