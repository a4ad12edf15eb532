"""Requests that the service turns down. Their messages are fit to show to the caller."""

from rundiff.errors import RundiffError


class RefusalError(RundiffError):
    """`field` names the input at fault, if one is."""

    status = 422

    def __init__(self, reason: str, field: str | None = None) -> None:
        super().__init__(reason, field)
        self.reason = reason
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}" if self.field else self.reason


class NotFoundError(RefusalError):
    """Also for what another project owns, so that its ids give nothing away."""

    status = 404


class ConflictError(RefusalError):
    status = 409


class TooLargeError(RefusalError):
    status = 413
