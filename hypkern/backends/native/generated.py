"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "577862b07928b903"
