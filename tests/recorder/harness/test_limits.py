"""HTTP past a limit is let go or refused, under a cap on memory and CPU time."""

import gzip
import socket
import zlib
from compression import zstd

import brotli
import pytest

from tests.support.api import serve_api
from tests.support.sockets import read_head, serve_tcp

pytestmark = pytest.mark.full

CAP = 2**30
CAPPED = ["prlimit", f"--data={CAP}", "--cpu=120"]
PIECE = 2**24
PIECES = 2 * CAP // PIECE
TOO_LONG = "MCPeak had to drop a connection: its headers went on past 1 MiB."
CHUNKED = "Transfer-Encoding: chunked\r\n\r\n"
WITHOUT_END = {
    "many headers": ("", "X-More: 1\r\n"),
    "one header": ("X-Long: ", "a"),
    "chunk size": (CHUNKED, "0"),
    "trailers": (f"{CHUNKED}0\r\n", "X-More: 1\r\n"),
}
FLOODS = """
    def flood(port, tunnelled, start, more):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        if not tunnelled:
            connection.port = int(os.environ["MCPEAK_PROXY"].split()[0])
        connection.connect()
        target = "/" if tunnelled else f"http://127.0.0.1:{port}/"
        login = f"Proxy-Authorization: Basic {os.environ['MCPEAK_PROXY'].split()[1]}"
        try:
            connection.send(f"POST {target} HTTP/1.1\\r\\n{login}\\r\\n{start}".encode())
            while True:
                connection.send(more.encode() * 10_000)
        except ConnectionError:
            return "refused"
"""


def bomb(encoding):
    """Twice the cap in zeros."""
    zeros = bytes(PIECE)
    if encoding in ("gzip", "zstd"):
        return {"gzip": gzip, "zstd": zstd}[encoding].compress(zeros) * PIECES
    if encoding == "br":
        packer = brotli.Compressor(quality=5, lgwin=24)
        first, again = (packer.process(zeros) + packer.flush() for _ in range(2))
    else:
        packer = zlib.compressobj()
        first, again = (packer.compress(zeros) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return first + again * PIECES


@pytest.mark.parametrize("encoding", ["gzip", "deflate", "br", "zstd"])
def test_a_decompression_bomb_each_way(project, encoding):
    packed, label = bomb(encoding), {"Content-Encoding": encoding}
    (project.folder / "bomb").write_bytes(packed)
    project.python(f"""
        def download(url): return len(send(url)[1])
        def upload(url): return send(url, "POST", open("bomb", "rb").read(), {label})[1]
    """)

    def handler(request):
        return (
            (200, [], b"%d" % len(request.body)) if request.body else (200, label.items(), packed)
        )

    with serve_api(handler) as api:
        project.calls(("download", {"url": api.url}), ("upload", {"url": api.url}))
        assert project.record(before=CAPPED).answers == [len(packed), str(len(packed))]
    download, upload = project.exchanges()
    assert download.response_not_kept == upload.request_not_kept == "larger than 128 MiB"
    replayed = project.replay(before=CAPPED, status=1)
    assert "its answer was not kept" in replayed.output and replayed.answers[1] == str(len(packed))


def test_a_request_head_without_end(project):
    project.python(FLOODS)
    with serve_api(lambda _: {}) as api:
        project.calls(
            *[
                ("flood", {"port": api.port, "tunnelled": tunnelled, "start": start, "more": more})
                for start, more in WITHOUT_END.values()
                for tunnelled in (False, True)
            ]
        )
        for done in (project.record(before=CAPPED), project.replay(before=CAPPED)):
            assert done.answers == ["refused"] * 8 and TOO_LONG in done.output
        assert api.requests == []


def test_a_response_head_without_end(project):
    def talk(client):
        start, more = floods[int(read_head(client).split()[1][1:])]
        client.sendall(f"HTTP/1.1 200 OK\r\n{start}".encode())
        while True:
            client.sendall(more.encode() * 10_000)

    floods = list(WITHOUT_END.values())
    project.python("""
        def breaks(url):
            try: send(url)
            except (OSError, http.client.HTTPException): return True
    """)
    with serve_tcp(talk) as api:
        project.calls(*[("breaks", {"url": f"http://127.0.0.1:{api.port}/{n}"}) for n in range(4)])
        recorded = project.record(before=CAPPED)
    assert recorded.answers == project.replay().answers == [True] * 4
    assert TOO_LONG in recorded.output


def test_chunked_bodies_of_twice_the_cap(project):
    project.python(f"""
        def upload(url): return send(url, "POST", (bytes({PIECE}) for _ in range({PIECES})))[0]
        def download(url):
            with urllib.request.urlopen(url) as answer:
                return sum(map(len, iter(lambda: answer.read({PIECE}), b"")))
    """)

    def talk(client):
        is_upload, end = read_head(client).startswith(b"POST"), b""
        while is_upload and end != b"0\r\n\r\n" and (data := client.recv(2**20)):
            end = (end + data[-5:])[-5:]
        client.sendall(f"HTTP/1.1 200 OK\r\n{CHUNKED}".encode())
        for _ in range(0 if is_upload else PIECES):
            client.sendall(b"%x\r\n%s\r\n" % (PIECE, bytes(PIECE)))
        client.sendall(b"0\r\n\r\n")

    with serve_tcp(talk) as api:
        url = {"url": f"http://127.0.0.1:{api.port}/"}
        project.calls(("upload", url), ("download", url))
        assert project.record(before=CAPPED).answers == [200, 2 * CAP]
    assert project.replay(before=CAPPED, status=1).answers[0] == 200


def test_an_upload_waits_for_an_api_that_is_slow_to_connect(project):
    project.python(f"""
        def upload(url):
            pieces = (bytes({PIECE}) for _ in range({PIECES}))
            return send(url, "POST", pieces, {{"Content-Length": "{2 * CAP}"}}, timeout=10)
    """)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        project.calls(("upload", {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"}))
        recorded = project.record(before=CAPPED)
    assert "timed out" in recorded.answers[0]["message"] and "had to drop" not in recorded.output
