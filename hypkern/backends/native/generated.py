"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "0c459659570bf32d"
