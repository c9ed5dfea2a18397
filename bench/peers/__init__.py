"""Other ways to compute each op, against which hypkern is timed."""
