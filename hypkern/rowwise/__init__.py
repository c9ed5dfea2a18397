"""The public row ops, which work on the last axis of their tensors and broadcast the others."""
