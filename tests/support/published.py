"""Three published MCP servers that call HTTP, each with a loopback fake of its API."""

from contextlib import contextmanager
from typing import NamedTuple

from tests.support.api import serve_api
from tests.support.scripted import write_suite
from tests.support.sockets import serve_tcp
from tests.support.tools import npm_packages, python_packages

NAMES = ("fetch", "prometheus", "notion")
TOKEN = "fig20984Plum7731lime40417"
PAGE = "59833787-2cf9-4fdf-8782-e53db20768a5"


class Published(NamedTuple):
    """Replay needs `settings` only. Forward them, and `credentials` when recording, by `flags`."""

    command: list[str]
    calls: list[tuple[str, dict]]
    settings: dict[str, str]
    credentials: dict[str, str]
    api: object
    dead_end: str

    def flags(self):
        return [word for name in self.settings | self.credentials for word in ("--env", name)]

    def recording_env(self):
        """Whatever else the server may call gets no further than a proxy that hangs up."""
        upstream = {"SSL_CERT_FILE": str(self.api.ca_file)}
        upstream |= dict.fromkeys(("http_proxy", "https_proxy"), self.dead_end)
        return self.settings | self.credentials | upstream

    def write_suite(self, path):
        write_suite(path, self.calls)


@contextmanager
def published_server(name):
    """The fake API runs until the block ends."""
    handler, describe = _SERVERS[name]
    with serve_api(handler, tls=True) as api, serve_tcp(lambda _: None) as dead_end:
        yield Published(*describe(api.url), api, f"http://127.0.0.1:{dead_end.port}")


def _site(request):
    if request.path == "/robots.txt":
        return 200, [("Content-Type", "text/plain")], b"User-agent: *\nAllow: /\n"
    return {"title": "Tide table", "high_water": "06:12"}


def _fetch(url):
    program = python_packages("mcp-server-fetch==2026.10.24") / "bin" / "mcp-server-fetch"
    return [str(program), "--allow-private-ips"], [("fetch", {"url": f"{url}/tides"})], {}, {}


def _with_token(answer):
    def handler(request):
        known = request.headers["Authorization"] == f"Bearer {TOKEN}"
        return answer(request.path) if known else (401, [], b"")

    return handler


def _metrics(path):
    sample = {"metric": {"job": "api"}, "value": [1767225600, "1"]}
    data = {"resultType": "vector", "result": [sample]} if "/query" in path else ["up", "go_info"]
    return {"status": "success", "data": data}


def _prometheus(url):
    program = python_packages("prometheus-mcp-server==1.6.2") / "bin" / "prometheus-mcp-server"
    calls = [("execute_query", {"query": "up"}), ("list_metrics", {})]
    settings = {"PROMETHEUS_URL": url, "FASTMCP_CHECK_FOR_UPDATES": "off"}
    return [str(program)], calls, settings, {"PROMETHEUS_TOKEN": TOKEN}


def _workspace(path):
    page = {"object": "page", "id": PAGE, "archived": False}
    return {"object": "list", "results": [page], "has_more": False} if "search" in path else page


def _notion(url):
    folder = npm_packages("@notionhq/notion-mcp-server@2.5.2")
    program = folder / "node_modules" / ".bin" / "notion-mcp-server"
    calls = [("API-post-search", {"query": "tides"}), ("API-retrieve-a-page", {"page_id": PAGE})]
    return [str(program)], calls, {"BASE_URL": url}, {"NOTION_TOKEN": TOKEN}


_SERVERS = {
    "fetch": (_site, _fetch),
    "prometheus": (_with_token(_metrics), _prometheus),
    "notion": (_with_token(_workspace), _notion),
}
