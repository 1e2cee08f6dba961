"""The error that users see."""


class InputError(ValueError):
    """A fault in files or settings. The message is one line: the place, the cause and the remedy."""

    def __init__(self, message: str, shareable: str | None = None) -> None:
        """A message that quotes a cell needs a `shareable` one that does not, for the log and report."""
        super().__init__(message)
        self.shareable = shareable or message


class TraitRefusedError(InputError):
    """One trait cannot be analysed, and the others go on."""
