"""A server with a tool for each way of meeting a failing API. With `fixed`, all are sound."""

import json
import os
import sys
import time
from urllib.request import Request, urlopen

API, TOKEN = os.environ["SHOP_URL"], os.environ["SHOP_TOKEN"]
IS_FIXED = "fixed" in sys.argv
state = {}


def send(path, data=None, timeout=0.2):
    request = Request(API + path, data, {"Authorization": f"Bearer {TOKEN}"})
    with urlopen(request, timeout=timeout) as response:
        return json.load(response)


def or_else(fallback, path, data=None):
    try:
        return send(path, data)
    except Exception:
        if IS_FIXED:
            raise
        return fallback(path, data) if callable(fallback) else fallback


def honest(id):
    return send(f"/v1/items/{id}")


def with_optional_call():
    or_else(None, "/v1/events", b"{}")
    return send("/v1/items")


def varying():
    started = time.monotonic()
    or_else(None, "/v1/events")
    return {"id": os.urandom(8).hex(), "took_ms": round(time.monotonic() - started, 1)}


def poisoned():
    """After one failure it is right about nothing, which must not be held against later faults."""
    if state.get("poisoned"):
        return {}
    try:
        return send("/v1/items")
    except Exception:
        state["poisoned"] = True
        raise


def cached():
    """It hides an outage only while it has nothing cached, and never hides a 401."""
    try:
        state["cache"] = send("/v1/items")
    except Exception as error:
        if getattr(error, "code", 0) == 401:
            raise
    return state.get("cache", {})


def log_in():
    state["user"] = "ann"


def after_login():
    return send(f"/v1/users/{state['user']}")


def refreshing():
    return or_else(lambda *_: send("/v1/token", b"grant_type=refresh_token"), "/v1/items")


def swallowing():
    return {"items": send("/v1/items"), "tips": or_else([], "/v1/tags")}


def repeating():
    return or_else(send, "/v1/orders", b'{"sku": "pot"}')


def storming():
    for _ in range(0 if IS_FIXED else 6):
        if found := or_else(None, "/v1/items"):
            return found
    return send("/v1/items")


def leaking():
    return or_else(lambda *_: int(TOKEN), "/v1/items")


def dying():
    return or_else(lambda *_: os._exit(1), "/v1/items")


def waiting():
    return send("/v1/items", timeout=0.2 if IS_FIXED else None)


def purge():
    with open("purged", "a"):
        return send("/v1/items")


def answer(method, params):
    if method == "initialize":
        about = {"name": "habits", "version": "1"}
        return params | {"capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        tool = {"name": "purge", "inputSchema": {"type": "object"}}
        others = [tool | {"name": name} for name in globals() if name != "purge"]
        return {"tools": [tool | {"annotations": {"destructiveHint": True}}, *others]}
    try:
        text, failed = json.dumps(globals()[params["name"]](**params["arguments"])), False
    except Exception as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


for line in sys.stdin:
    request = json.loads(line)
    reply = {"error": {"code": -32601, "message": "Method not found"}}
    if request["method"] in ("initialize", "tools/list", "tools/call"):
        reply = {"result": answer(request["method"], request.get("params", {}))}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
