"""The errors that users are meant to see."""


class IrispadError(Exception):
    """Something that the user can put right: what went wrong and, where we know it, what to do."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}. {self.fix}" if self.fix else self.cause


class WorkerUnavailableError(IrispadError):
    """No answer in time. A door stays shut, and may try again."""


class BackendError(IrispadError):
    """The GPU or its libraries failed. Nothing that this process computes on it can be trusted again."""
