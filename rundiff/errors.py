"""The errors that bad input raises. Their messages are fit to show to a user."""


class RundiffError(Exception):
    """Input that rundiff cannot use."""


class LogError(RundiffError):
    """A log that cannot be read: empty, binary, damaged, too large, or holding several jobs."""

    def __init__(self, reason: str, side: str | None = None) -> None:
        super().__init__(reason, side)
        self.reason = reason
        self.side = side

    def __str__(self) -> str:
        return f"{self.side}: {self.reason}" if self.side else self.reason


class LogTooLargeError(LogError):
    """A log that unpacks to more than the limit."""


class RulesError(RundiffError):
    """A rules file with a mistake in it."""
