"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "51248a0582a15930"
