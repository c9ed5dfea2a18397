"""The one exception that phgr raises on purpose."""


class PhgrError(ValueError):
    """A mistake that the user can put right. The command line shows it with no traceback."""
