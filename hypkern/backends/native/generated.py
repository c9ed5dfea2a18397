"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "a3a09d6eef5b2757"
