"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "59fcc3d877c6ac86"
