"""Loaded into Python servers through PYTHONPATH, so it keeps to what Python 3.8 can run.

It sends the clients that ignore proxy variables to MCPeak's proxy, and adds the run's certificate
to every TLS context. Each library is patched when the server imports it. In a replay it gives the
server the recorded time, and while recording it notes the random values that the server draws.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PORT, CREDENTIALS, FOLDER = os.environ.get("MCPEAK_PROXY", "0  ").split(" ", 2)
PROXY = ("127.0.0.1", int(PORT))
PROXY_URL = os.environ.get("HTTP_PROXY")
HAS_CLOCK = bool(FOLDER) and os.path.exists(os.path.join(FOLDER, "clock"))
NOTES_DRAWS = bool(FOLDER) and os.path.exists(os.path.join(FOLDER, "draws"))


def append(name: str, text: str) -> None:
    if os.path.isdir(FOLDER):
        with open(os.path.join(FOLDER, name), "a", encoding="utf-8") as file:
            file.write(text)


def tunnel_request(host: str, port: int) -> bytes:
    if (host, port) == PROXY:
        return b""
    name = f"[{host}]" if ":" in host else host.encode("idna").decode()
    headers = f"Proxy-Authorization: Basic {CREDENTIALS}\r\nMcpeak-Tunnel: http\r\n"
    return f"CONNECT {name}:{port} HTTP/1.1\r\n{headers}\r\n".encode()


def through_proxy(create_connection: Callable[..., Any]) -> Callable[..., Any]:
    def connect(address: tuple[str, int], *args: Any, **options: Any) -> Any:
        connection = create_connection(PROXY, *args, **options)
        connection.sendall(tunnel_request(address[0].strip("[]"), address[1]))
        return connection

    return connect


def patch_http_client(module: Any) -> None:
    initialise = module.HTTPConnection.__init__

    def __init__(self: Any, *args: Any, **options: Any) -> None:
        initialise(self, *args, **options)
        self._create_connection = through_proxy(self._create_connection)

    module.HTTPConnection.__init__ = __init__


def patch_urllib3(module: Any) -> None:
    module.create_connection = through_proxy(module.create_connection)


def patch_httpcore(module: Any) -> None:
    connect = module.SyncBackend.connect_tcp

    def connect_tcp(self: Any, host: str, port: int, *args: Any, **options: Any) -> Any:
        stream = connect(self, *PROXY, *args, **options)
        stream.write(tunnel_request(host, port))
        return stream

    module.SyncBackend.connect_tcp = connect_tcp


def patch_async_httpcore(module: Any) -> None:
    connect = module.AutoBackend.connect_tcp

    async def connect_tcp(self: Any, host: str, port: int, *args: Any, **options: Any) -> Any:
        stream = await connect(self, *PROXY, *args, **options)
        await stream.write(tunnel_request(host, port))
        return stream

    module.AutoBackend.connect_tcp = connect_tcp


def patch_aiohttp(module: Any) -> None:
    request = module.ClientSession._request

    def _request(self: Any, *args: Any, **options: Any) -> Any:
        if not options.get("proxy") and not isinstance(self.connector, module.UnixConnector):
            options["proxy"] = PROXY_URL
        return request(self, *args, **options)

    module.ClientSession._request = _request


def patch_ssl(module: Any) -> None:
    def trusting(wrap: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(context: Any, *args: Any, **options: Any) -> Any:
            context.load_verify_locations(os.path.join(FOLDER, "ca.pem"))
            return wrap(context, *args, **options)

        return wrapped

    module.SSLContext.wrap_socket = trusting(module.SSLContext.wrap_socket)
    module.SSLContext.wrap_bio = trusting(module.SSLContext.wrap_bio)


def patch_socket(module: Any) -> None:
    answer_lookups(module)
    note_direct_connections(module)


def note_direct_connections(module: Any) -> None:
    connect, noted = module.socket.connect, {PROXY}

    def noting(self: Any, address: Any) -> Any:
        is_tcp = isinstance(address, tuple) and self.type == module.SOCK_STREAM
        if is_tcp and address[:2] == PROXY and HAS_CLOCK:
            append("clock-followed", "")
        # On Windows, a socket pair is a connection to the process itself.
        if (
            is_tcp
            and address[:2] not in noted
            and "socketpair" not in sys._getframe(1).f_code.co_name
        ):
            noted.add(address[:2])
            append("direct", f"{address[0]}:{address[1]}\n")
        return connect(self, address)

    module.socket.connect = noting


def answer_lookups(module: Any) -> None:
    with open(os.path.join(FOLDER, "hosts"), encoding="utf-8") as file:
        recorded: dict[Any, str] = dict(line.split() for line in file)
    recorded.update({name.encode(): address for name, address in recorded.items()})

    def answering(lookup: Callable[..., Any]) -> Callable[..., Any]:
        return lambda host, *args, **options: lookup(recorded.get(host, host), *args, **options)

    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex") if recorded else ():
        setattr(module, name, answering(getattr(module, name)))


PATCHES = {
    "aiohttp.client": patch_aiohttp,
    "http.client": patch_http_client,
    "httpcore._backends.auto": patch_async_httpcore,
    "httpcore._backends.sync": patch_httpcore,
    "httpcore2._backends.auto": patch_async_httpcore,
    "httpcore2._backends.sync": patch_httpcore,
    "socket": patch_socket,
    "ssl": patch_ssl,
    "urllib3.util.connection": patch_urllib3,
}


class PatchOnImport:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                # A zip file's loader is shared between its modules.
                if module.__name__ == name:
                    PATCHES[name](module)

            spec.loader.exec_module = exec_module
        return spec


def run_shadowed_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if PathFinder.find_spec("sitecustomize"):
        del sys.modules["sitecustomize"]
        __import__("sitecustomize")


if FOLDER and __name__ == "sitecustomize":
    clock = __import__("mcpeak_clock") if HAS_CLOCK else None
    if NOTES_DRAWS:
        PATCHES.update(__import__("mcpeak_draws").install(lambda line: append("draws", line)))
    for imported in PATCHES.keys() & sys.modules.keys():
        PATCHES[imported](sys.modules[imported])
    sys.meta_path.insert(0, PatchOnImport)
    run_shadowed_sitecustomize()
    if clock:
        clock.install(os.path.join(FOLDER, "clock"))
