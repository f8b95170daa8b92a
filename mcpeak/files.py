"""Reading users' files with clear errors, and replacing them atomically."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError

FilePath = str | os.PathLike[str]
MAX_FILE_BYTES = 256 * 1024 * 1024


def read_text(path: FilePath, what: str, limit: int = MAX_FILE_BYTES) -> str:
    """`what` names the kind of file in errors, as in "suite"."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(
            f"Cannot read the {what} {path}: {error.strerror}.", "Check the path and try again."
        ) from None
    if len(data) > limit:
        raise UserError(
            f"The {what} {path} is over the limit of {limit >> 20} MB.", "Split it into parts."
        )
    try:
        return jsontext.decode(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(
            f"The {what} {path} is not Unicode text (line {line}).", "Save it as UTF-8."
        ) from None


def load_json(path: FilePath, what: str) -> Any:
    return parse_json(read_text(path, what), f"The {what} {path}")


def parse_json(text: str, subject: str) -> Any:
    try:
        return jsontext.parse(text, unique_keys=True)
    except ValueError as error:
        cause = error if text.strip() else "it is empty"
        raise UserError(
            f"{subject} is not valid JSON: {cause}.",
            "Fix it and try again. JSON allows no comments, single quotes or trailing commas.",
        ) from None


def write_json(path: FilePath, value: Any) -> None:
    write_atomic(path, json_bytes(value))


def json_bytes(value: Any) -> bytes:
    """A value as we save it."""
    return jsontext.to_bytes(jsontext.pretty(value) + "\n")


def write_atomic(path: FilePath, data: bytes | Iterable[bytes], *, private: bool = False) -> None:
    """Readers see the old file or the whole new one. `private` is for the owner's eyes alone."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".mcpeak-{os.urandom(6).hex()}.tmp")
    mode = 0o600 if private else 0o666
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise UserError(f"Cannot write {path}: it is not a regular file.", "Name a file.")
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if not private and os.path.exists(target):
                os.chmod(temporary, os.stat(target).st_mode)
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror}.",
            "Nothing was changed. Check that the folder exists, is writable and has free space.",
        ) from None
    finally:
        with suppress(OSError):
            os.unlink(temporary)
