"""The server's credentials, kept out of results, traces and logs."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from mcpeak.adapter.failure import Refusal
from mcpeak.config import load_config
from mcpeak_recorder import KnownSecrets, Redactor
from mcpeak_recorder.base import jsontext

# Shorter ones turn up inside other words, and hiding those would spoil results.
MIN_LENGTH = 6


class Credentials:
    """Results lose only these values: an agent may need the token that a login gives it.

    Traces and logs get all the rules of redaction.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.names = frozenset(names)
        self._redactor = Redactor(load_config().recorder)
        self._secrets = KnownSecrets()
        self._known: set[str] = set()
        self._placeholders: set[bytes] = set()
        self._lock = threading.RLock()
        for name in sorted(self.names):
            self.add(os.environ.get(name, ""))

    def add(self, value: str) -> None:
        """Hide this from now on, in every spelling."""
        if len(value := value.strip()) < MIN_LENGTH or value in self._known:
            return
        with self._lock:
            placeholder = self._secrets.add(value)
            self._redactor.follow(value)
            self._known.add(value)
            # Under replay, the credential is a placeholder itself.
            if placeholder != value:
                self._placeholders.add(placeholder.encode())

    def refuse_placeholders(self, data: bytes) -> None:
        """An agent that sends back what it was shown would overwrite the credential with this."""
        with self._lock:
            found = next((text for text in self._placeholders if text in data), None)
        if found:
            raise Refusal(
                "PLACEHOLDER_GIVEN",
                f"{found.decode()} only stands for a hidden credential, so nothing was done.",
                "Leave that value out, or give a real one.",
            )

    def found_in(self, text: str) -> bool:
        data = jsontext.to_bytes(text)
        return self.hide(data) != data

    def hide(self, data: bytes) -> bytes:
        return self._secrets.hide(data)

    def hide_in_json(self, text: bytes) -> bytes:
        if self.hide(text) == text:
            return text
        return jsontext.encode(self._hide_each(jsontext.parse(text)))

    def hide_in(self, value: Any) -> Any:
        return self._hide_each(value) if self.found_in(jsontext.compact(value)) else value

    def redact(self, value: Any) -> Any:
        return self._redactor.value(value)

    def guard_output(self) -> None:
        """Changes the streams in place, since logging handlers already hold them."""
        for stream in {sys.stdout, sys.stderr}:
            setattr(stream, "write", partial(self._write, stream.write))  # noqa: B010

    def _write(self, write: Callable[[str], int], text: str) -> int:
        write(self._redactor.text(text))
        return len(text)

    def _hide_each(self, value: Any) -> Any:
        """Value by value, so that a credential made of punctuation cannot break the JSON."""
        if isinstance(value, dict):
            return {self._hide_each(key): self._hide_each(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._hide_each(item) for item in value]
        text = jsontext.to_bytes(value if isinstance(value, str) else jsontext.compact(value))
        hidden = self.hide(text)
        return value if hidden == text else hidden.decode(errors="replace")
