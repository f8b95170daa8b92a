"""Tells an id that the server was handed from a secret that it brought along."""

from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.patterns import lazy

LONG_WORD = lazy(rb"[\w-]{16,}")
_MAX_UNREAD_BYTES = 4 << 20
_GENERATION = 100_000


class Provenance:
    """Forgets old ids, to bound its memory. That can only hide more."""

    def __init__(self) -> None:
        self._arguments = b""
        self._latest = b""
        self._unread: list[bytes] = []
        self._unread_bytes = 0
        self._words: set[int] = set()
        self._older_words: set[int] = set()

    def remember_arguments(self, arguments: bytes) -> None:
        self._arguments = arguments
        self._remember(arguments)

    def remember_body(self, body: bytes) -> None:
        self._latest = body
        self._remember(body)

    def knows(self, segment: bytes) -> bool:
        words = LONG_WORD.findall(segment)
        if not words:
            return segment in self._arguments or segment in self._latest
        self._read()
        return all(word in self._words or word in self._older_words for word in map(hash, words))

    def _remember(self, data: bytes) -> None:
        # Most runs never ask, so reading waits.
        if self._unread_bytes > _MAX_UNREAD_BYTES:
            self._read()
        self._unread.append(data)
        self._unread_bytes += len(data) + 64

    def _read(self) -> None:
        for data in self._unread:
            if len(self._words) > _GENERATION:
                self._words, self._older_words = set(), self._words
            self._words.update(map(hash, LONG_WORD.findall(unescaped(data))))
        self._unread, self._unread_bytes = [], 0
