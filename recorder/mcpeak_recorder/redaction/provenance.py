"""Tells an id that the server was handed from a secret that it brought along."""

from collections import deque

from mcpeak_recorder.redaction.escapes import unescaped
from mcpeak_recorder.redaction.patterns import lazy

LONG_WORD = lazy(rb"[\w-]{16,}")
_MAX_UNREAD_BYTES = 8 << 20
_OVERHEAD = 64
_GENERATION = 100_000


class Provenance:
    """Forgets old ids, to bound its memory. That can only hide more."""

    def __init__(self) -> None:
        self._arguments = b""
        self._latest = b""
        self._unread: deque[bytes] = deque()
        self._unread_bytes = 0
        self._words: set[int] = set()
        self._older_words: set[int] = set()

    def remember_arguments(self, arguments: bytes) -> None:
        self._arguments = arguments
        self._remember(arguments)

    def remember_id(self, value: bytes) -> None:
        """A setting that is no secret, or what an answer calls the id of something."""
        self._remember(value)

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
        """Most runs never ask, so reading waits until one does."""
        while self._unread_bytes > _MAX_UNREAD_BYTES:
            self._unread_bytes -= len(self._unread.popleft()) + _OVERHEAD
        self._unread.append(data)
        self._unread_bytes += len(data) + _OVERHEAD

    def _read(self) -> None:
        while self._unread:
            if len(self._words) > _GENERATION:
                self._words, self._older_words = set(), self._words
            self._words.update(map(hash, LONG_WORD.findall(unescaped(self._unread.popleft()))))
        self._unread_bytes = 0
