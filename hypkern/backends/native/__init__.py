"""The backends that call the C libraries built from csrc/."""
