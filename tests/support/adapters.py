"""Calling adapters and the bridge, and building collections for it."""

import json
import os
from contextlib import contextmanager

from tests.support.commands import start_command

# Root may write to a read-only folder, unless it gives up that right.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)


def on_a_full_disk(room):
    """A cap on file size fails writes as a full disk does. Python would save bytecode cut short."""
    return ["env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", f"--fsize={room}"]


def body_of(result):
    body = json.loads(result["content"][0]["text"])
    assert body["ok"] != result.get("isError", False)
    return body


@contextmanager
def running(*argv, **options):
    with start_command(*argv, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def stdio_server(*argv, **options):
    """Yield the process, with `call(tool, **arguments)`. Anything but JSON on stdout fails."""
    with running(*argv, **options) as process:

        def send(tool, /, **arguments):
            params = {"name": tool, "arguments": arguments}
            message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(message), file=process.stdin, flush=True)

        def receive():
            line = process.stdout.readline()
            assert line, process.stderr.read()
            return body_of(json.loads(line)["result"])

        def call(tool, /, **arguments):
            send(tool, **arguments)
            return receive()

        process.send, process.receive, process.call = send, receive, call
        yield process


def pairs(values):
    return [{"key": key, "value": value} for key, value in values.items()]


def auth(kind, **settings):
    return {"type": kind, kind: pairs(settings)}


def item(name, url, method="GET", **request):
    return {"name": name, "request": {"method": method, "url": url, **request}}


def collection(*items, variables=None, **top):
    info = {
        "name": "Garden",
        "schema": "https://schema.getpostman.com/json/collection/v2.1.0/collection.json",
    }
    return {"info": info, "item": list(items), "variable": pairs(variables or {}), **top}


def write(path, document):
    path.write_text(json.dumps(document), encoding="utf-8")
    return str(path)
