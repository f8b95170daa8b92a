"""A stdio server for the issue tracker whose URL it is given. Further arguments name its bugs."""

import json
import sys
import urllib.error
import urllib.request

API, *BUGS = sys.argv[1:]


def send(method, path, body=None, token="none", retries=2):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    data = None if body is None else json.dumps(body).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(API + path, data, headers, method=method)
        ) as reply:
            return reply.read().decode()
    except urllib.error.HTTPError as error:
        if error.code == 429 and retries:
            return send(method, path, body, token, retries - 1)
        raise


def create(title):
    return send("POST", "/issues", {"title": title})


def create_in_prose(title):
    return f"Created issue #{json.loads(create(title))['number']}."


def read(number):
    assert isinstance(number, str), "The number must be text."
    issue = send("GET", f"/issues/{number}?fields=all&depth=2")
    return issue.upper() if "shouts" in BUGS else issue


def close(number):
    assert isinstance(number, int), "The number must be a number."
    state = "open" if "reopens" in BUGS else "closed"
    return send("PATCH", f"/issues/{number}", {"state": state})


def delete(number):
    return "{}" if "keeps" in BUGS else send("DELETE", f"/issues/{number}")


def login(password):
    return send("POST", "/login", {"password": password})


def whoami(token):
    return send("GET", "/me", token=token)


TOOLS = {
    each.__name__: each for each in (create, create_in_prose, read, close, delete, login, whoami)
}
TYPES = {"read": "string", "close": "integer", "delete": "integer"}


def answer(method, params):
    if method == "initialize":
        info = {"name": "tracker", "version": "1"}
        return {"protocolVersion": "2025-06-18", "serverInfo": info, "capabilities": {"tools": {}}}
    if method == "tools/list":
        return {"tools": [{"name": name, "inputSchema": schema_of(name)} for name in TOOLS]}
    try:
        text, failed = TOOLS[params["name"]](**params["arguments"]), False
    except (OSError, AssertionError) as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def schema_of(name):
    return {"type": "object", "properties": {"number": {"type": TYPES.get(name, "null")}}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
