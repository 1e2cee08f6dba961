"""The error that users see."""


class InputError(ValueError):
    """A fault in files or settings. The message is one line: the place, the cause and the remedy."""
