import gzip
import tracemalloc
import zlib
from compression import zstd

import brotli
import pytest

from mcpeak_recorder.proxy import bodies

PACKERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=4)),
    ("zstd", zstd.compress),
    ("GZIP, identity, br", lambda data: brotli.compress(gzip.compress(data), quality=4)),
]
LINES = b"".join(b"data: %d\n\n" % number**3 for number in range(50_000))


def decode(encoding, data):
    body = bodies.BodyBuffer()
    body.add(data)
    return body.decode([("Content-Encoding", encoding)])


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_whole_and_cut_short(encoding, pack):
    packed = pack(LINES)
    assert decode(encoding, packed) == (LINES, "")
    start, reason = decode(encoding, packed[:-2000])
    assert start and LINES.startswith(start) and not reason


@pytest.mark.parametrize(("encoding", "pack"), PACKERS)
def test_the_limit_holds_after_decoding(monkeypatch, encoding, pack):
    monkeypatch.setattr(bodies, "BODY_LIMIT", 5000)
    assert decode(encoding, pack(bytes(5000))) == (bytes(5000), "")
    assert decode(encoding, pack(bytes(5001))) == (b"", bodies.TOO_LARGE)


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "br", "zstd"])
def test_a_mislabelled_body_is_not_kept(encoding):
    assert decode(encoding, b'{"plain": "after all"}' * 9) == (b"", f"not valid {encoding}")


def test_encodings_upon_encodings():
    packed = b"plain"
    for _ in range(5):
        packed = gzip.compress(packed)
    assert decode("gzip, " * 5, packed) == (b"plain", "")
    assert decode("gzip, " * 6, gzip.compress(packed)) == (b"", "in more than 5 content encodings")


def test_small_chunks_take_no_more_memory_than_their_bytes():
    body = bodies.BodyBuffer()
    tracemalloc.start()
    for number in range(50_000):
        body.add(number.to_bytes(2))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * body.size
