"""The only files that an agent's arguments can reach."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from mcpeak.adapter import Failure
from mcpeak.adapter.credentials import Credentials
from mcpeak.problems import preview

MAX_UPLOAD_BYTES = 64 * 1024 * 1024


class AllowedFiles:
    """Uploads come from the operator's folders. Sources may also lie in the working folder."""

    def __init__(self, folders: Iterable[Path], settings: Path, credentials: Credentials) -> None:
        self.folders = [folder.resolve() for folder in folders]
        # These hold credentials, so they are never uploaded.
        self.private = {settings}
        self._settings = settings.resolve()
        self._credentials = credentials
        here = Path.cwd().resolve()
        # Desktop clients start servers in the root or the home folder.
        self._working = [] if Path.home().resolve().is_relative_to(here) else [here]

    def source(self, name: str) -> Path:
        return _find(name, name, [*self._working, *self.folders])

    def beside(self, folder: Path, name: str) -> Path:
        """A file that a source in this folder refers to."""
        path = _find(str(folder / name), name, [folder, *self._working, *self.folders])
        if path == self._settings:
            raise Failure("FILE_NOT_ALLOWED", f"{preview(name)} may hold stored credentials.")
        return path

    def upload(self, name: str, label: str) -> tuple[str, bytes]:
        """`label` is the name before its variables were filled in."""
        path = _find(name, label, self.folders)
        if any(other.exists() and path.samefile(other) for other in self.private.copy()):
            raise Failure("FILE_NOT_ALLOWED", f"{preview(label)} may hold stored credentials.")
        try:
            with path.open("rb") as file:
                data = file.read(MAX_UPLOAD_BYTES + 1)
        except OSError as error:
            cause = f"Cannot read {preview(label)}: {error.strerror}."
            raise Failure("FILE_NOT_ALLOWED", cause) from None
        if len(data) > MAX_UPLOAD_BYTES:
            raise Failure("TOO_LARGE", f"{preview(label)} is over {MAX_UPLOAD_BYTES >> 20} MB.")
        # A large answer is saved as a file, which an agent may send back.
        self._credentials.refuse_placeholders(data)
        return Path(name).name, data


def _find(name: str, label: str, folders: list[Path]) -> Path:
    # On Windows, even resolving such a path would connect to another machine.
    is_remote = name.replace("\\", "/").startswith("//")
    for folder in () if is_remote else folders:
        with suppress(OSError, ValueError, RuntimeError):
            path = (folder / name).resolve()
            if any(map(path.is_relative_to, folders)) and path.is_file():
                return path
    raise Failure(
        "FILE_NOT_ALLOWED",
        f"{preview(label, 200)} is not a file in an allowed folder "
        f"({', '.join(map(str, folders)) or 'there is none'}).",
        "The operator allows a folder with --files.",
    )
