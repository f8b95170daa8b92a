"""Turning a field that is missing, or of the wrong type, into a message that says where."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcpeak_recorder.base.errors import UserError


@contextmanager
def well_formed(subject: str) -> Iterator[None]:
    """`subject` reads like "The source". No value is quoted, since it may be a credential."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else "one has the wrong type"
        raise UserError(
            f"{subject} has fields that break its format: {fault}.",
            "Export it again, or check it against the format's schema.",
        ) from None
