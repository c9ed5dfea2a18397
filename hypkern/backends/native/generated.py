"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "ac884d481f930773"
