import json
import secrets
import sys
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.api import serve_api

SERVER = Path(__file__).with_name("servers") / "tracker.py"


@pytest.fixture
def tracker():
    """An issue tracker that refuses a title twice. `command` starts its MCP server."""
    issues, titles, numbers = {}, set(), count(41)
    token = secrets.token_hex(20)

    def handle(request):
        body = json.loads(request.body or "{}")
        match request.method, urlsplit(request.path).path.split("/")[1:]:
            case "POST", ["issues"] if body["title"] not in titles:
                titles.add(body["title"])
                number = next(numbers)
                issues[str(number)] = {"number": number, "state": "open"} | body
                return issues[str(number)]
            case "GET" | "PATCH", ["issues", number] if number in issues:
                issues[number] |= body
                return issues[number]
            case "DELETE", ["issues", number] if number in issues:
                del issues[number]
                return {}
            case "POST", ["login"]:
                return {"access_token": token}
            case "GET", ["me"] if request.headers["Authorization"] == f"Bearer {token}":
                return {"name": "ada"}
        return 409, [], b""

    with serve_api(handle) as api:
        api.issues, api.token = issues, token
        api.command = [sys.executable, "-S", str(SERVER), api.url]
        yield api
