"""The one shape in which a call fails."""

from typing import Any

from mcpeak_recorder.base.errors import UserError


class Failure(UserError):
    """`retryable` promises that running the action again is safe, and may help."""

    def __init__(self, code: str, message: str, hint: str = "", *, retryable: bool = False) -> None:
        super().__init__(message, hint)
        self.code = code
        self.retryable = retryable

    def document(self, attempts: int) -> dict[str, Any]:
        return {
            "ok": False,
            "code": self.code,
            "retryable": self.retryable,
            "attempts": attempts,
            "message": f"{self.message} {self.hint}".strip(),
        }


class Refusal(Failure):
    """The action never began, so its task id stays free."""
