"""A server on the official SDK (`pip install mcp`) that writes to an API.

It speaks stdio, or Streamable HTTP when it is given a port.
"""

import json
import sys
from typing import Any
from urllib.request import Request, urlopen

from mcp.server.mcpserver import MCPServer

API_URL = "http://127.0.0.1:7359"

server = MCPServer("notes", log_level="WARNING")


def ask_api(method: str, path: str, **fields: Any) -> Any:
    body = json.dumps(fields).encode() if fields else None
    request = Request(API_URL + path, body, {"Content-Type": "application/json"}, method=method)
    with urlopen(request, timeout=5) as response:
        return json.load(response)


@server.tool()
def add_note(title: str) -> dict[str, Any]:
    """Add a note."""
    return ask_api("POST", "/v1/notes", title=title)


@server.tool()
def get_note(id: int) -> dict[str, Any]:
    """Read a note."""
    return ask_api("GET", f"/v1/notes/{id}")


@server.tool()
def finish_note(id: int) -> dict[str, Any]:
    """Mark a note as done."""
    return ask_api("PATCH", f"/v1/notes/{id}", done=True)


@server.tool()
def delete_note(id: int) -> dict[str, Any]:
    """Delete a note."""
    return ask_api("DELETE", f"/v1/notes/{id}")


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
