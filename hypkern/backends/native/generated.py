"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "38f2fe4e01ef3691"
