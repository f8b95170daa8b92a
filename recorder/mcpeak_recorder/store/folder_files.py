"""The files of a recording's folder, which change all together or not at all.

Changes are written beside the folder, and renamed into it as `.pending`. From then on they count:
readers take them first, and the next writer finishes moving them if this one is killed.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from mcpeak_recorder.base.errors import UserError

_log = logging.getLogger(__name__)

MAX_FILE_BYTES = 256 << 20
MAX_FOLDER_BYTES = 1 << 30

_PENDING = ".pending"
_GONE = ".gone"
"""Ends the name of an empty file in `.pending` that stands for a deletion."""


class Entry(NamedTuple):
    path: str
    size: int
    stamp: tuple[int, int]


def listing(folder: str) -> dict[str, Entry]:
    """Regular files only: a link could make a recording serve any file of this machine."""
    entries = _entries(folder)
    with suppress(FileNotFoundError):
        for name, entry in _entries(os.path.join(folder, _PENDING)).items():
            if name.endswith(_GONE):
                entries.pop(name.removesuffix(_GONE), None)
            else:
                entries[name] = entry
    check_sizes(folder, {name: entry.size for name, entry in entries.items()})
    return entries


def read(entry: Entry) -> bytes:
    with open(entry.path, "rb", buffering=0) as file:
        return file.readall()


def check_sizes(folder: str, sizes: Mapping[str, int]) -> None:
    hint = "Keep a recording of this size in SQLite, under a name that ends in .session.db."
    for name, size in sizes.items():
        if size > MAX_FILE_BYTES:
            path = os.path.join(folder, name)
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB.", hint)
    if sum(sizes.values()) > MAX_FOLDER_BYTES:
        raise UserError(f"{folder} is over the limit of {MAX_FOLDER_BYTES >> 30} GB.", hint)


def change(folder: str, written: Mapping[str, bytes], deleted: Iterable[str]) -> None:
    """For the holder of the recording's lock."""
    _finish_pending(folder)
    changes = {**written, **{name + _GONE: b"" for name in deleted}}
    if not changes:
        return
    _log.debug("Changing %d files of %s", len(changes), folder)
    staging = f"{folder}.staging"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        os.mkdir(staging)
        for name, data in changes.items():
            with open(os.path.join(staging, name), "xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        if os.path.isdir(folder) and not os.listdir(folder):
            os.rmdir(folder)
        os.rename(staging, os.path.join(folder, _PENDING) if os.path.isdir(folder) else folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _finish_pending(folder)


def _finish_pending(folder: str) -> None:
    pending = os.path.join(folder, _PENDING)
    if os.path.islink(pending) or not os.path.isdir(pending):
        return
    for name in os.listdir(pending):
        if name.endswith(_GONE):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name.removesuffix(_GONE)))
            os.unlink(os.path.join(pending, name))
        else:
            os.replace(os.path.join(pending, name), os.path.join(folder, name))
    os.rmdir(pending)


def _entries(folder: str) -> dict[str, Entry]:
    entries = {}
    if not (folder.endswith(_PENDING) and os.path.islink(folder)):
        with os.scandir(folder) as found:
            for each in found:
                if each.is_file(follow_symlinks=False):
                    status = each.stat()
                    stamp = (status.st_mtime_ns, status.st_ctime_ns)
                    entries[each.name] = Entry(each.path, status.st_size, stamp)
    return entries
