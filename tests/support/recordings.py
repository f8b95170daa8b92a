"""Exchanges and recordings made without sockets."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcpeak_recorder.model import CALL_TOOL, Exchange, Operation, Request, Response
from mcpeak_recorder.redaction import Redactor
from mcpeak_recorder.settings import Settings
from mcpeak_recorder.store.writer import Writer

API = "https://api.example.test"
FORM = [("Content-Type", "application/x-www-form-urlencoded")]


def as_bytes(body):
    if isinstance(body, str):
        return body.encode()
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def request(url="/", body=b"", headers=(), method=None):
    url = url if "://" in url else API + url
    return Request(method or ("POST" if body else "GET"), url, list(headers), as_bytes(body))


def exchange(sent="/", body=b"", headers=(), status=200, **rest):
    sent = request(sent) if isinstance(sent, str) else sent
    return Exchange(sent, Response(status, "OK", list(headers), as_bytes(body)), **rest)


def multipart(boundary, *parts):
    """Each part is the parameters of its Content-Disposition, and its bytes."""
    chunks = [
        f"--{boundary}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + data + b"\r\n"
        for head, data in parts
    ]
    headers = [("Content-Type", f"multipart/form-data; boundary={boundary}")]
    return request("/upload", b"".join(chunks) + f"--{boundary}--\r\n".encode(), headers)


def new_redactor(forwarded=None, **settings):
    redactor = Redactor(Settings(**settings))
    redactor.learn_environment(forwarded or {})
    return redactor


def new_writer(path, settings=None, **options):
    return Writer(path, Redactor(settings or Settings()), **options)


def close(writer, finished=True):
    # Browser tests already have an event loop in their thread.
    with ThreadPoolExecutor() as elsewhere:
        return Path(elsewhere.submit(asyncio.run, writer.close(finished)).result())


def record(path, *exchanges, cases=None, finished=True, **options):
    """`cases` maps a case's id to the exchanges of its one tool call."""
    writer = new_writer(path, **options)
    for item in exchanges:
        writer.add(item)
    for case, items in (cases or {}).items():
        call = writer.begin(Operation(method=CALL_TOOL, name="fetch", params={"for": case}), case)
        for item in items:
            writer.add(item._replace(interaction=call))
        writer.end(call, {"content": [{"type": "text", "text": f"done: {case}"}]})
    return close(writer, finished)


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
