"""The folder that the dashboard works on: what is in it, and nothing outside it."""

import hashlib
import json
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Literal, NamedTuple

from platformdirs import user_state_path

from mcpeak.config import load_config
from mcpeak.model.server_list import SERVERS_FILES, configured_servers
from mcpeak.model.target import Target
from mcpeak_recorder import Recording, Settings, is_locked, is_recording, open_redacted, size_of
from mcpeak_recorder.base import jsontext
from mcpeak_recorder.base.errors import UserError
from mcpeak_recorder.base.plural import plural

Kind = Literal["recording", "mock", "suite"]

ENDINGS: dict[Kind, tuple[str, ...]] = {
    "recording": (".session.db", ".session.db.partial", ".session", ".session.partial"),
    "mock": (".mock.json",),
    "suite": (".suite.json",),
}
DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3", ".partial", ".session", ".new")
SKIPPED_FOLDERS = {"node_modules", "__pycache__", "site-packages", "dist", "build", "target"}
MAX_ENTRIES = 50_000
MAX_INSPECTED_BYTES = 16 << 20
_NOT_JSON = "Not valid JSON"
log = logging.getLogger(__name__)


class Found(NamedTuple):
    name: str
    path: Path
    kind: Kind
    modified: float
    size: int
    contents: str

    @property
    def broken(self) -> bool:
        return self.contents == _NOT_JSON


class Folder:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).resolve()
        self.id = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        self._held: dict[str, Callable[[], object]] = {}

    def path(self, name: str) -> Path:
        """The real path of a file, with links followed."""
        if name and "\0" not in name:
            path = Path(os.path.realpath(self.root / name))
            if self.root in path.parents:
                return path
        raise UserError(
            f"“{name}” is not a file inside the dashboard's folder.",
            "Move it there, or start mcpeak-dashboard in the folder that holds it.",
        )

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def state_folder(self, purpose: str) -> Path:
        """Where we keep something for this folder, outside it."""
        return user_state_path("mcpeak", appauthor=False) / purpose / self.id

    def unused_name(self, stem: str, ending: str) -> str:
        names = (f"{stem}{f'-{number}' if number > 1 else ''}{ending}" for number in count(1))
        return next(name for name in names if not os.path.lexists(self.root / name))

    def servers(self) -> dict[str, Target]:
        for name in SERVERS_FILES:
            self.path(name)  # Refuses a link to a list elsewhere.
        return configured_servers(self.root)

    def settings(self) -> Settings:
        return load_config(self.root).recorder

    def recording(self, name: str, identity: str = "") -> Recording:
        """`identity` is that of the recording which a page showed, if it names a call by id."""
        recording = open_redacted(self._recording_path(name), self.settings())
        if identity not in ("", recording.identity):
            recording.close()
            raise UserError(
                f"{name} was replaced since this page was drawn, so its calls have other numbers.",
                "Reload the page, and choose again.",
            )
        return recording

    def revision(self, name: str) -> str:
        """Differs once a recording has grown, been replaced or gone. It is not opened for this."""
        path = self._recording_path(name)
        parts = sorted(path.iterdir()) if path.is_dir() else [path, Path(f"{path}-wal")]
        state = [(part.name, stamp(part)) for part in parts], is_locked(path)
        return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]

    def hold(self, name: str, finish: Callable[[], object]) -> None:
        """A screen is writing this recording. `finish` ends that, and calls `let_go`."""
        self._held[os.path.normpath(name)] = finish

    def let_go(self, name: str) -> None:
        self._held.pop(os.path.normpath(name), None)

    def release(self, names: Iterable[str]) -> None:
        """Have these recordings finished, since something else is about to use them."""
        for name in names:
            if finish := self._held.get(os.path.normpath(name)):
                finish()

    def find(self, *kinds: Kind) -> list[Found]:
        """Files of these kinds, newest first."""
        entries = islice(self._walk(), MAX_ENTRIES)
        files = (
            self._identify(e) for e in entries if e.name.endswith((".json", *DATABASE_ENDINGS))
        )
        found = [file for file in files if file and file.kind in kinds]
        return sorted(found, key=lambda file: (-file.modified, file.name))

    def _recording_path(self, name: str) -> Path:
        """One that was opened in progress is followed to its final name."""
        path = self.path(name)
        return path if path.exists() else self.path(name.removesuffix(".partial"))

    def _walk(self) -> Iterator[os.DirEntry[str]]:
        """Nearest first, so that the limit cuts off only deep files."""
        folders = deque([str(self.root)])
        while folders:
            try:
                with os.scandir(folders.popleft()) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False) and _may_hold_work(entry):
                            folders.append(entry.path)
                        yield entry
            except OSError as error:
                log.debug("A folder is not listed: %s", error)

    def _identify(self, entry: os.DirEntry[str]) -> Found | None:
        try:
            is_text_form = entry.is_dir() and is_recording(entry.path)
            if not entry.is_file() and not is_text_form:
                return None
            if entry.is_symlink():
                self.path(entry.path)  # Refuses a link to elsewhere.
            stat = entry.stat()
            kind, contents = _inspect(entry.path, stat.st_mtime_ns, stat.st_size)
            if not kind:
                return None
            name = self.name(path := Path(entry.path))
            name.encode()  # No address could hold a name that is not text.
            return Found(name, path, kind, stat.st_mtime, size_of(path), contents)
        except (UserError, OSError, UnicodeError) as error:
            log.debug("%r is not listed: %s", entry.path, error)
            return None


def stem_of(name: str) -> str:
    """`a/weather.session.db` gives `a/weather`."""
    stem = os.path.splitext(name.removesuffix(".partial").removesuffix(".new"))[0]
    return stem.removesuffix(".session").removesuffix(".suite").removesuffix(".mock")


def stamp(path: str | Path) -> tuple[int, ...] | None:
    """Differs once a file is changed or replaced."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _may_hold_work(folder: os.DirEntry[str]) -> bool:
    if folder.name in SKIPPED_FOLDERS or (folder.name[0] == "." and folder.name != ".mcpeak"):
        return False
    if folder.name.endswith(".session") and is_recording(folder.path):
        return False
    return not os.path.exists(os.path.join(folder.path, "pyvenv.cfg"))


@lru_cache(MAX_ENTRIES)
def _inspect(path: str, modified: int, size: int) -> tuple[Kind | None, str]:
    """A file's kind and contents. A telling name is enough, so that a broken file is listed."""
    named = next((kind for kind, endings in ENDINGS.items() if path.endswith(endings)), None)
    if path.endswith(DATABASE_ENDINGS):
        return ("recording" if named or is_recording(path) else None), ""
    if size > MAX_INSPECTED_BYTES:
        return named, ""
    try:
        text = jsontext.decode(Path(path).read_bytes())
        # Most JSON in a project is data, and searching it is far quicker than parsing it.
        document = json.loads(text) if named or '"tools"' in text or '"cases"' in text else None
    except ValueError, RecursionError:
        return named, _NOT_JSON
    except OSError:
        return named, ""
    match document:
        case {"schemaVersion": _, "id": _, "cases": list(cases)}:
            return "suite", plural(len(cases), "case")
        case {"tools": list(tools), "responses": list(responses)}:
            return "mock", f"{plural(len(tools), 'tool')} · {plural(len(responses), 'response')}"
        case {"tools": [{"inputSchema": _}, *_] as tools}:
            return "mock", plural(len(tools), "tool")
    return named, ""
