"""Finding the settings that a server uses, when it inherits a whole environment."""

from collections.abc import Mapping

from mcpeak_recorder.model import Request
from mcpeak_recorder.store.writer import Writer

_SHORTEST = 4
_IN_ANY_TEXT = ("true", "false", "null", "none")


class InheritedSettings:
    """A replay asks for a variable only if its value showed in a request."""

    def __init__(self, variables: Mapping[str, str], writer: Writer) -> None:
        self._writer = writer
        values = {name: value.rstrip("/") for name, value in variables.items()}
        self._unseen = {
            name: value.encode(errors="replace")
            for name, value in values.items()
            if len(value) >= _SHORTEST and value.lower() not in _IN_ANY_TEXT
        }

    def look_in(self, request: Request) -> None:
        url = request.url.encode()
        for name, value in list(self._unseen.items()):
            if value in url or value in request.body:
                del self._unseen[name]
                self._writer.name_variables([name])
