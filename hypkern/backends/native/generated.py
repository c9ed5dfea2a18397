"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

VERSION = "bb03c5bdbc691ecb"
