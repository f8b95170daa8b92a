"""Message bodies: the size limit, and undoing content encodings."""

import contextlib
import io
import zlib
from collections.abc import Callable, Iterator
lazy import gzip
lazy from compression import zstd

lazy import brotli  # type: ignore[import-untyped]

from mcpeak_recorder.model import Headers, header

BODY_LIMIT = 128 * 2**20
TOO_LARGE = f"larger than {BODY_LIMIT // 2**20} MiB"
_MOST_ENCODINGS = 5


class BodyBuffer:
    """Collects chunks up to the limit, and past it lets them go."""

    def __init__(self) -> None:
        self._kept = io.BytesIO()
        self.size = 0

    def add(self, chunk: bytes) -> bytes:
        self.size += len(chunk)
        if self.size > BODY_LIMIT:
            self._kept.close()
        else:
            self._kept.write(chunk)
        return chunk

    def decode(self, headers: Headers) -> tuple[bytes, str]:
        """The plain bytes, or none and the reason. A stream cut short gives what it held."""
        if self.size > BODY_LIMIT:
            return b"", TOO_LARGE
        if not (data := self._kept.getvalue()):
            return data, ""
        encodings = header(headers, "content-encoding").lower().replace(",", " ").split()
        if len(encodings) > _MOST_ENCODINGS:
            return b"", f"in more than {_MOST_ENCODINGS} content encodings"
        for encoding in reversed(encodings):
            if data and encoding != "identity":
                data, reason = _decode(data, encoding)
                if reason:
                    return b"", reason
        return data, ""


def _decode(data: bytes, encoding: str) -> tuple[bytes, str]:
    if encoding not in _DECODERS:
        return b"", "in an unknown content encoding"
    plain = BodyBuffer()
    try:
        for chunk in _DECODERS[encoding](data):
            plain.add(chunk)
            if plain.size > BODY_LIMIT:
                break
    except OSError, zlib.error, zstd.ZstdError, brotli.error:
        return b"", f"not valid {encoding}"
    return plain.decode([])


def _read_all(file: io.BufferedIOBase) -> Iterator[bytes]:
    with contextlib.suppress(EOFError):
        while chunk := file.read1(2**20):
            yield chunk


def _gzip(data: bytes) -> Iterator[bytes]:
    return _read_all(gzip.GzipFile(fileobj=io.BytesIO(data)))


def _zstd(data: bytes) -> Iterator[bytes]:
    return _read_all(zstd.ZstdFile(io.BytesIO(data)))


def _deflate(data: bytes) -> Iterator[bytes]:
    # RFC 9110 notes that some servers leave out the zlib wrapper.
    wrapped = data[0] & 0x0F == zlib.DEFLATED
    yield zlib.decompressobj(15 if wrapped else -15).decompress(data, BODY_LIMIT + 1)


def _brotli(data: bytes) -> Iterator[bytes]:
    # A dozen bytes can stand for 16 MiB, so small steps are what keeps to the limit.
    decompressor, step = brotli.Decompressor(), 64
    for start in range(0, len(data), step):
        yield decompressor.process(data[start : start + step])


_DECODERS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
