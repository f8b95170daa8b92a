"""A stdio server with bad habits. Its arguments switch some on, and its tools show the rest."""

import json
import os
import signal
import subprocess
import sys
import time

HABITS = set(sys.argv[1:])
TYPED = {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}
STUBBORN = (
    "import signal, time; signal.signal(15, signal.SIG_IGN); print(flush=True); time.sleep(300)"
)
MODERN = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
seen, calls = [], []


def write(text):
    ending = "\r\n" if "crlf" in HABITS else "\n"
    sys.stdout.buffer.write((text + ending).encode())
    sys.stdout.buffer.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def text(value, **more):
    said = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"content": [{"type": "text", "text": said}], **more}


def say(request, body="", log="", noise="", **more):
    print(log, end="", file=sys.stderr, flush=True)
    if noise:
        write(noise)
    return text(body, **more)


def typed(request, **result):
    return result if "content" in result else {"content": [], **result}


def raw(request, line):
    write(line.replace("ID", str(request["id"])))


def refuse(request, code, message):
    send(id=request["id"], error={"code": code, "message": message})


def flood(request, size):
    sys.stderr.write("log line\n" * (size // 9))
    return text("x" * size)


def ignore(request):
    pass


def hang(request, marker=None):
    if marker:
        open(marker, "w").close()
    time.sleep(300)


def die(request, log="", status=3):
    print(log, file=sys.stderr, flush=True)
    os._exit(status)


def count(request):
    calls.append(request)
    return text({"count": len(calls), "pid": os.getpid()})


def history(request):
    return text(seen)


def environment(request):
    return text(dict(os.environ))


def ask(request, method, **params):
    send(id="question", method=method, params=params)
    return text(json.loads(sys.stdin.readline()))


def fetch(request, url):
    import urllib.request

    key = {"Authorization": f"Bearer {os.environ.get('API_KEY')}"}
    try:
        return text(
            urllib.request.urlopen(urllib.request.Request(url, headers=key)).read().decode()
        )
    except OSError:
        return text("The API is down.")


def breed(request, file):
    """Start children that ignore SIGTERM: one plain, and one as far from us as it can get."""
    pids = [os.getpid()]
    for options in ({}, {"start_new_session": True, "env": {}}):
        child = subprocess.Popen([sys.executable, "-S", "-c", STUBBORN], stdout=-1, **options)
        child.stdout.readline()
        pids.append(child.pid)
    with open(file, "w") as listing:
        json.dump(pids, listing)
    return text("bred")


TOOLS = [say, typed, raw, refuse, flood, ignore, hang, die, count, history, environment, ask]
TOOLS = {tool.__name__: tool for tool in [*TOOLS, fetch, breed]}


def list_tools(params):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
    broken = {"type": "object", "$ref": "#/nowhere"}
    tools[1]["outputSchema"] = broken if "broken-output" in HABITS else TYPED
    if "null-title" in HABITS:
        tools[-1]["title"] = None
    if "stuck-cursor" in HABITS:
        return {"tools": tools, "nextCursor": "again"}
    if "pages" in HABITS:
        start = len(params["cursor"]) + 1 if "cursor" in params else 0
        more = {"nextCursor": "x" * start} if start + 1 < len(tools) else {}
        return {"tools": tools[start : start + 1], **more}
    return {"tools": tools}


def answer(request):
    method, params = request["method"], request.get("params", {})
    if method == "tools/call" and params["name"] in TOOLS:
        return TOOLS[params["name"]](request, **params["arguments"])
    if method == "tools/call":
        return refuse(request, -32602, "Unknown tool")
    if method == "tools/list":
        return list_tools(params)
    if "unlicensed" in HABITS:
        return refuse(request, 1, "No licence") if method == "initialize" else die(request)
    if method == "initialize" and "modern" not in HABITS:
        version = "1999-01-01" if "ancient" in HABITS else "2024-11-05"
        info = {"name": "habits"} if "no-version" in HABITS else {"name": "habits", "version": "1"}
        return {"protocolVersion": version, "serverInfo": info, "capabilities": {}}
    if method == "server/discover" and "modern" in HABITS:
        return {"supportedVersions": ["2026-07-28"], "capabilities": {}}
    return refuse(request, -32601, "Method not found")


def main():
    if "banner" in HABITS:
        write("ready v3")
        write("42")
        print("starting up", file=sys.stderr, flush=True)
    if "prompt" in HABITS:
        sys.stdout.buffer.write(b"starting... ")
    for word in HABITS:
        if word.startswith("http"):
            fetch(None, word)
    for line in sys.stdin.buffer:
        seen.append(request := json.loads(line))
        if "id" in request and (result := answer(request)) is not None:
            send(id=request["id"], result={**result, **MODERN} if "modern" in HABITS else result)
        elif "id" not in request and "answers-notifications" in HABITS:
            send(id=None, error={"code": -32601, "message": "Method not found"})
    if "lingers" in HABITS:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        time.sleep(300)


main()
