"""Reading users' files with clear errors, and replacing them atomically."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.jsonedit import edited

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


def update_json(path: FilePath, value: Any) -> None:
    """Write a value over a user's JSON file, changing only the bytes of what differs."""
    with open(path, "rb") as file:
        write_atomic(path, edited_bytes(file.read(), value))


def edited_bytes(data: bytes, value: Any) -> bytes:
    """Valid JSON changed to hold this value, in the layout and encoding that it has."""
    encoding: str = json.detect_encoding(data)
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(b"\xff") else "-be"
    text = data.decode(encoding)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    return (mark + edited(text.removeprefix(mark), value)).encode(encoding, "backslashreplace")


def check_outputs(
    inputs: Iterable[FilePath | None], outputs: Mapping[str, FilePath | None]
) -> None:
    """Refuse an output, named by its flag, that is an input or another output under any name."""
    taken = {_identity(path): "which this command reads" for path in inputs if path}
    for flag, path in outputs.items():
        if not path:
            continue
        real = os.path.realpath(path)
        # A recording in text form is a folder.
        for place in (real, os.path.dirname(real), os.path.dirname(os.path.dirname(real))):
            if use := taken.get(_identity(place)):
                raise UserError(
                    f"{flag} would overwrite {path}, {use}.", f"Give {flag} a path of its own."
                )
        taken[_identity(path)] = f"which {flag} writes"


def _identity(path: FilePath) -> object:
    """Equal for links to one file, and for spellings that the file system takes as one."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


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
