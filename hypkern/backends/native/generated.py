"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "f317bc68a109b1bd"
