"""Postman's own runner is the judge of what goes on the wire."""

import re
from pathlib import Path

import pytest

from tests.support.adapters import auth, collection, item, pairs, write
from tests.support.commands import run_command
from tests.support.tools import npm_packages

IDENTIFYING = {"user-agent", "postman-token"}
OFF = {"key": "off", "value": "1", "disabled": True}
ODD = "a b+c/d?e'f\"g<h>[i]{j}|^`~!*(),;:@$%20%zz서울"
BASE = "{{baseUrl}}"
# newman's own command sometimes stays alive after it has printed its summary.
RUN_AND_EXIT = """
const [newman, collection, environment] = process.argv.slice(1);
require(newman).run({collection, environment, reporters: "cli"}, (error, summary) =>
    process.exit(error || summary.run.failures.length ? 1 : 0));
"""


def post(name, mode, content, method="POST", header=(), **body):
    return item(
        name,
        f"{BASE}/{mode}",
        method,
        header=list(header),
        body={"mode": mode, mode: content, **body},
    )


def raw(language, text):
    return post(language, "raw", text, options={"raw": {"language": language}})


def url_requests(port):
    parts = {"protocol": "http", "host": ["127", "0", "0", "1"], "port": str(port)}
    query = [*pairs({"tag": ":n", ODD: ODD, "amp": "a&b#c=d", "flag": None, "empty": ""}), OFF]
    return [
        item(
            "parts",
            parts
            | {
                "path": ["pots", ":n", ":m.json", ""],
                "query": query,
                "variable": pairs({"n": "{{n}}", "m": "a b"}),
            },
        ),
        item("text", f"{BASE}/서울 a/{{{{bed-{{{{side}}}}}}}}?x=1&x=2&&y&z={{{{n}}}}#top"),
        item("unencoded", f"{BASE}/a<b>`/?q=name=='ann'&r=\"x\"<y")
        | {"protocolProfileBehavior": {"disableUrlEncoding": True}},
        item("no scheme", f"127.0.0.1:{port}"),
        item("whole query", f"{BASE}/?{{{{filters}}}}"),
        item("login", f"http://ann:pear@127.0.0.1:{port}/login"),
        item(
            "headers",
            BASE,
            header=[
                *pairs({"X-{{side}}": "{{a.b-c}}", "Accept": "text/csv", "X-Empty": ""}),
                *pairs({"Accept": "text/xml"}),
                OFF,
            ],
        ),
        {"name": "only a url", "request": f"{BASE}/short"},
        *(
            item(method, BASE, method)
            for method in ("POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
        ),
        item("redirect", f"{BASE}/moved", "POST", body={"mode": "raw", "raw": "x"}),
        item("cookies", BASE, header=pairs({"Cookie": "own=1"})),
    ]


def body_requests():
    fields = [*pairs({"b": ODD, "a": "{{n}}", "empty": ""}), *pairs({"b": "again"}), OFF]
    parts = [
        *fields,
        {"key": "typed", "value": "{}", "contentType": "application/json"},
        {"key": "photo", "type": "file", "src": "seed.png"},
        {"key": "not chosen", "type": "file", "src": []},
        {"key": "never chosen", "type": "file", "src": None},
    ]
    json_type = pairs({"Content-Type": "application/vnd.garden+json"})
    return [
        raw("json", '{"n": {{n}}, // why\r\n "url": "http://a/*b*/", /* 서울 */ "o": {"p":{{n}}}}'),
        raw("xml", "<a>// {{side}}</a>"),
        post("plain", "raw", "서울"),
        post("own type", "raw", "{} // c", header=json_type),
        post("pruned", "raw", "x", "GET"),
        post("kept", "raw", "x", "GET") | {"protocolProfileBehavior": {"disableBodyPruning": True}},
        post("disabled", "raw", "x", disabled=True),
        post("form", "urlencoded", fields),
        post("empty form", "urlencoded", [OFF]),
        post("multipart", "formdata", parts),
        post(
            "graphql",
            "graphql",
            {"query": 'query {pot(s: "서울") {id}}', "variables": '{"n": {{n}}}'},
        ),
        post("no variables", "graphql", {"query": "{a}", "variables": ""}),
        post("file", "file", {"src": "seed.png"}, "PUT"),
    ]


def auth_requests():
    kinds = [
        {"type": "noauth"},
        auth("basic", username="änn", password="{{secret}}"),
        {"type": "basic", "basic": {"username": "v2.0", "password": "pear"}},
        auth("apikey", key="X-Key", value="{{secret}}"),
        auth("apikey", key="k", value="a b+c", **{"in": "query"}),
        auth("oauth2", accessToken="{{secret}}"),
        auth("oauth2", accessToken="t", headerPrefix="Token "),
        auth("oauth2", accessToken="t", addTokenTo="queryParams"),
        auth("bearer", token=""),
    ]
    request = item("auth", f"{BASE}/auth?k=old&z=1")
    return [
        {"name": "F", "auth": kind, "item": [{"name": "G", "item": [request]}]} for kind in kinds
    ]


def comparable(request):
    boundary = request.headers.get_boundary() or "no boundary"
    headers = [
        (name.lower(), value.replace(boundary, "B")) for name, value in request.headers.items()
    ]
    if "=B" in dict(headers).get("content-type", ""):
        headers = [header for header in headers if header[0] != "content-length"]
    kept = sorted((h for h in headers if h[0] not in IDENTIFYING), key=lambda header: header[0])
    return (
        request.method,
        request.path,
        kept,
        re.sub(re.escape(boundary.encode()), b"B", request.body),
    )


@pytest.mark.full
@pytest.mark.node
def test_requests_equal_those_of_newman(start, api):
    moved = (302, [("Location", "/end"), ("Set-Cookie", "sid=1")], b"")
    api.handler = lambda request: moved if request.path == "/moved" else {}
    variables = {"n": 7, "side": "west", "bed-east": "e", "a.b-c": "{{side}}", "filters": "a=1&b=2"}
    requests = [*body_requests(), *auth_requests(), *url_requests(api.port)]
    document = collection(*requests, variables=variables, auth=auth("bearer", token="fig-20984-bb"))
    values = {"baseUrl": api.url, "side": "east", "secret": "plum-7731-aa"}
    environment = write(Path("e.json"), {"values": [*pairs(values), OFF | {"key": "n"}]})
    source = write(Path("c.json"), document)
    Path("seed.png").write_bytes(bytes(range(256)))
    newman = npm_packages("newman@6.2.2") / "node_modules/newman"
    done = run_command("node", "-e", RUN_AND_EXIT, newman, source, environment)
    assert done.returncode == 0, done.stdout
    expected, api.requests = api.requests, []
    agent = start(source=source, environment=environment, files=["."])
    for index in range(len(requests)):
        assert agent.call_api(index=index)["ok"]
    assert len(expected) == len(api.requests) == len(requests) + 1
    for ours, theirs in zip(api.requests, expected, strict=True):
        assert comparable(ours) == comparable(theirs)
