"""A server on the Python SDK. Its argument names the one bug that it has, if any."""

import json
import os
import sys
import time
import uuid
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from mcp import MCPError
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

BUG = sys.argv[1]
API, TOKEN = os.environ["SHOP_URL"], os.environ["SHOP_TOKEN"]
server = MCPServer("shop", log_level="CRITICAL")


def send(key):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    if BUG != "repeated-write":
        headers["Idempotency-Key"] = key
    request = Request(f"{API}/v1/orders", b'{"sku": "pot"}', headers)
    with urlopen(request, timeout=None if BUG == "hang" else 0.3) as response:
        return json.load(response)


def send_with_retries():
    key = str(uuid.uuid4())
    for _ in range(7 if BUG == "retry-storm" else 1):
        try:
            return send(key)
        except (OSError, HTTPException, ValueError) as error:
            wait = error.headers.get("Retry-After") if isinstance(error, HTTPError) else None
            time.sleep(0 if BUG == "retry-storm" else float(wait or 0.1))
    return send(key)


@server.tool()
def order() -> str:
    try:
        return f"Order {send_with_retries()['id']} is placed."
    except OSError, HTTPException, ValueError:
        if BUG == "false-success":
            return "Order None is placed."
        if BUG == "crash":
            os._exit(1)
        if BUG == "protocol-error":
            raise MCPError(-32603, "The shop is down.") from None
        detail = f" We sent {TOKEN}." if BUG == "leak" else ""
        raise ToolError(f"The shop is down.{detail}") from None


server.run()
