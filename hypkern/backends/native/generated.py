"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "d83a141879951616"
