"""What goes over the wire reaches the API unchanged, and comes back the same in replay."""

import base64
import gzip
import hashlib
import threading
import zlib
from compression import zstd

import brotli
import pytest

from mcpeak_recorder.proxy.bodies import BODY_LIMIT
from tests.support.api import serve_api
from tests.support.sockets import read_head, serve_tcp

EVERY_BYTE = bytes(range(256))
OK, LENGTH = b"HTTP/1.1 200 OK\r\n", b"Content-Length: 2\r\n\r\nhi"
HINTS = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
CHUNKS = b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Sum: 1\r\n\r\n"
UNTIL_CLOSED = b"HTTP/1.0 200 OK\r\n\r\nhi"


def test_every_method_and_byte(project):
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND", "QUERY", "brew"]
    bodies = [EVERY_BYTE, "café".encode("latin-1"), b'{"z":1.10,"a":2}']
    sent = [(method, body.decode("latin-1")) for method in methods for body in bodies]
    with serve_api(lambda request: (200, [("X-Name", "caf\xe9")], request.body)) as api:
        calls = [("send", {"url": api.url, "method": m, "body": body}) for m, body in sent]
        project.calls(*calls, ("send", {"url": api.url, "method": "HEAD"}))
        answers = project.round_trip(api).answers
    assert answers == [*([200, body] for _, body in sent), [200, ""]]
    assert [request.method for request in api.requests] == [*(m for m, _ in sent), "HEAD"]
    assert not any("proxy" in name.lower() for r in api.requests for name in r.headers)


def test_content_encodings_are_stored_plain_and_replay_consistently(project):
    plain = b'{"token":"kiwi-88310","fruit":"kiwi"}'
    packers = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress}
    packed = {name: pack(plain) for name, pack in (packers | {"deflate": zlib.compress}).items()}
    project.python("""
        def get(url):
            answer = urllib.request.urlopen(url)
            body = answer.read()
            assert int(answer.headers["Content-Length"]) == len(body)
            return [answer.headers["Content-Encoding"], body.decode("latin-1")]
    """)

    def handler(request):
        name = request.path[1:]
        return 200, [("Content-Type", "application/json"), ("Content-Encoding", name)], packed[name]

    with serve_api(handler) as api:
        project.calls(*[("get", {"url": f"{api.url}/{name}"}) for name in packed])
        live = project.record().answers
    assert live == [[name, body.decode("latin-1")] for name, body in packed.items()]
    for encoding, body in project.replay().answers:
        assert encoding is None and '"fruit":"kiwi"' in body and "kiwi-88310" not in body


def test_an_unknown_encoding_is_not_stored(project):
    project.python("def size(url): return len(send(url)[1])")
    with serve_api(lambda _: (200, [("Content-Encoding", "rot13")], b"xvjv-88310")) as api:
        project.calls(("size", {"url": api.url}))
        recorded = project.record()
    assert recorded.answers == [10] and "unknown content encoding" in recorded.output
    assert b"xvjv" not in project.stored_bytes()
    assert "cannot be replayed" in project.replay(status=1).output


@pytest.mark.full
def test_compressed_and_chunked_uploads_match_by_content(project):
    project.python("""
        import gzip
        def upload(url):
            packed = gzip.compress(b"same", mtime=os.getpid())
            return send(url, "POST", iter([packed[:9], packed[9:]]), {"Content-Encoding": "gzip"})
    """)
    with serve_api(lambda request: (200, [], gzip.decompress(request.body))) as api:
        project.calls(("upload", {"url": api.url}))
        assert project.round_trip(api).answers == [[200, "same"]]


def test_unusual_but_valid_responses(project):
    wires = {"hints": HINTS + OK + LENGTH, "trailer": OK + CHUNKS, "until-closed": UNTIL_CLOSED}
    project.python("import httpx\ndef get(url): return httpx.get(url).text")
    with serve_tcp(
        lambda client: client.sendall(wires[read_head(client).split()[1][1:].decode()])
    ) as api:
        project.calls(*[("get", {"url": f"http://127.0.0.1:{api.port}/{name}"}) for name in wires])
        assert project.round_trip(api).answers == ["hi"] * len(wires)


def test_interim_responses_and_trailers_pass_byte_for_byte(project):
    request, received = b"POST / HTTP/1.1\r\nHost: api\r\n" + CHUNKS, []
    project.python(f"""
        def exchange(port):
            connection = http.client.HTTPConnection("127.0.0.1", port)
            connection.send({request!r})
            with connection.sock.makefile("rb") as answer:
                return answer.read({len(HINTS * 2 + OK + CHUNKS)}).decode()
    """)

    def talk(client):
        received.append(read_head(client, end=b"1\r\n\r\n"))
        for byte in HINTS * 2 + OK:
            client.sendall(bytes([byte]))
        client.sendall(CHUNKS)

    with serve_tcp(talk) as api:
        project.calls(("exchange", {"port": api.port}))
        assert project.record().answers == [(HINTS * 2 + OK + CHUNKS).decode()]
    assert received == [request]


@pytest.mark.full
def test_an_http2_upload_of_unknown_length_reaches_an_http1_api(project):
    project.python("""
        import httpx
        def upload(url): return httpx.Client(http2=True).post(url, content=iter([b"a", b"b"])).text
    """)
    with serve_api(lambda request: (200, [], request.body), tls=True) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.calls(("upload", {"url": api.url}))
        assert project.round_trip(api).answers == ["ab"]


def test_unusual_but_valid_urls(project):
    tails = ["?now=1", "//twice/", "/a;b=c/%2F?x=[1]&y=%zz", "/?", "/" + "long" * 5000]
    with serve_api(lambda _: {}) as api:
        project.sends(*[api.url + tail for tail in tails])
        assert project.round_trip(api).answers == [[200, "{}"]] * len(tails)
    assert [api.requests[n].path for n in (0, 2, 4)] == ["/?now=1", tails[2], tails[4]]


def test_redirects_replay_in_order(project):
    replies = iter([(302, [("Location", "/gate")], b""), (302, [("Location", "/a")], b"")])
    with serve_api(lambda _: next(replies, (200, [], b"through"))) as api:
        project.sends(f"{api.url}/a")
        assert project.round_trip(api).answers == [[200, "through"]]
    assert [exchange.response.status for exchange in project.exchanges()] == [302, 302, 200]


def test_a_location_is_followed_and_its_id_read(project):
    project.python("""
        def create(url):
            location = urllib.request.urlopen(url + "/items", b"{}").headers["Location"]
            polls = [send(url + location)[1] for _ in range(3)]
            return [location.split("?")[0].rpartition("/")[2], polls]
    """)
    states = iter([b"queued", b"busy", b"done"])
    accepted = 202, [("Location", "/jobs/41?sig=Zk3v9Qx71LmP0aTt")], b""
    with serve_api(lambda r: accepted if r.body else (200, [], next(states))) as api:
        project.calls(("create", {"url": api.url}))
        assert project.round_trip(api).answers == [["41", ["queued", "busy", "done"]]]
    assert b"Zk3v9Qx71LmP0aTt" not in project.stored_bytes()


def test_parallel_posts_each_get_their_own_answer(project):
    project.python("""
        import concurrent.futures
        def post_all(url):
            numbers = sorted(range(20), reverse=os.path.exists("run.session.db"))
            with concurrent.futures.ThreadPoolExecutor(20) as pool:
                answers = pool.map(lambda n: send(url, "POST", str(n))[1], numbers)
            return sorted(zip(numbers, answers))
    """)
    all_here = threading.Barrier(20, timeout=60)

    def handler(request):
        all_here.wait()
        return 200, [], b"got " + request.body

    with serve_api(handler, tls=True) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.calls(("post_all", {"url": api.url}))
        assert project.round_trip(api).answers == [[[n, f"got {n}"] for n in range(20)]]
    assert len(project.exchanges()) == 20


def test_events_pass_at_once_and_a_split_token_is_not_stored(project):
    project.python("""
        def listen(url):
            stream = urllib.request.urlopen(url + "/events")
            first = stream.readline()
            send(url + "/seen")
            return [first.decode(), b"fig-20984-bb" in stream.read()]
    """)
    seen = threading.Event()

    def events():
        yield b'data: one\n\ndata: {"access_token":"fig-20'
        assert seen.wait(60)
        yield b'984-bb"}\n\n'

    def handler(request):
        if request.path == "/seen":
            return seen.set() or {}
        return 200, [("Content-Type", "text/event-stream")], events()

    with serve_api(handler) as api:
        project.calls(("listen", {"url": api.url}))
        assert project.record().answers == [["data: one\n", True]]
    assert b"fig-20" not in project.stored_bytes()
    assert project.replay().answers == [["data: one\n", False]]


@pytest.mark.full
def test_a_large_body_replays_over_http2(project):
    project.python("""
        import httpx
        def echo(url):
            answer = httpx.Client(http2=True).post(url, content=bytes(range(256)) * 4000)
            return [answer.http_version, hashlib.sha256(answer.content).hexdigest()]
    """)
    with serve_api(lambda request: (200, [], request.body * 20), tls=True) as api:
        project.env = {"SSL_CERT_FILE": api.ca_file}
        project.calls(("echo", {"url": api.url}))
        # The body looks generated, so recording runs the case a second time, offline.
        recorded, replayed = project.record().answers, project.replay().answers
        assert api.connections == 1
    expected = ["HTTP/2", hashlib.sha256(EVERY_BYTE * 80_000).hexdigest()]
    assert (recorded, replayed) == ([expected, expected], [expected])


@pytest.mark.full
def test_bodies_are_kept_up_to_the_limit_and_pass_beyond_it(project):
    project.python("""
        def download(url): return len(urllib.request.urlopen(url).read())
        def upload(url, size): return send(url, "POST", bytes(size))[1]
    """)

    def handler(request):
        return (
            200,
            [],
            str(len(request.body)).encode() if request.body else bytes(int(request.path[1:])),
        )

    with serve_api(handler) as api:
        project.calls(("download", {"url": f"{api.url}/{BODY_LIMIT}"}))
        assert project.round_trip(api).answers == [BODY_LIMIT]
        over = BODY_LIMIT + 1
        project.calls(
            ("download", {"url": f"{api.url}/{over}"}), ("upload", {"url": api.url, "size": over})
        )
        recorded = project.record("--force")
    assert recorded.answers == [over, str(over)] and "not kept" in recorded.output
    download, upload = project.exchanges()
    assert "128 MiB" in download.response_not_kept and "128 MiB" in upload.request_not_kept
    assert project.recording.stat().st_size < 2**20


def test_a_checksum_is_replayed_only_where_it_still_holds(project):
    project.python("""
        def get(url):
            headers = urllib.request.urlopen(url).headers
            return [name for name in ("Content-MD5", "x-goog-hash") if name in headers]
    """)
    bodies = {"/secret": b'{"access_token":"kiwi-88310-plum-20984-fig"}', "/plain": b'{"a":1}'}

    def handler(request):
        md5 = base64.b64encode(hashlib.md5(bodies[request.path]).digest()).decode()
        headers = [("Content-MD5", md5), ("x-goog-hash", f"md5={md5}")]
        return 200, headers, iter([bodies[request.path]])

    with serve_api(handler) as api:
        project.calls(*[("get", {"url": api.url + path}) for path in bodies])
        project.record()
    assert project.replay().answers == [[], ["Content-MD5", "x-goog-hash"]]
