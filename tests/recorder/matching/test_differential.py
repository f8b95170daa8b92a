"""Changes a server in one way at a time, and holds replay's verdict against the live API's."""

import copy
import json
import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest

from mcpeak_recorder.harness import Harness
from mcpeak_recorder.matching import matcher
from mcpeak_recorder.model import CALL_TOOL, Operation
from mcpeak_recorder.settings import Settings
from tests.support.api import serve_api
from tests.support.scripted import SERVERS

TOKEN = "Bearer lime-40417-secret"
HEADERS = {"Authorization": TOKEN, "X-Tenant": "north", "X-Api-Version": "2024-01-01"}
FIXED_ID = "7c9e6679-7425-40de-944b-e07fc1f90ae7"
OTHER_VALUES = {
    "north": "south",
    "2024-01-01": "2024-01-02",
    "<hour ago>": "<two hours ago>",
    "<today>": "2024-01-01",
    "<id>": "undefined",
    FIXED_ID: FIXED_ID.replace("7", "8"),
    TOKEN: "Bearer undefined",
}


class Shelves:
    """An API that keeps items on shelves, for each tenant."""

    def __init__(self):
        self.items = {}

    def __call__(self, request):
        headers, url = request.headers, urlsplit(request.path)
        if headers["Authorization"] != TOKEN or headers["X-Api-Version"] != "2024-01-01":
            return 401, [], b"{}"
        shelf, _, name = url.path.strip("/").partition("/")
        items = self.items.setdefault((headers["X-Tenant"], shelf), {})
        query, body = dict(parse_qsl(url.query)), json.loads(request.body or "{}")
        stamp = body.pop("at", None)
        if request.method == "GET":
            hours = round((time.time() - float(query.pop("since", time.time()))) / 3600)
            is_today = query.pop("day", "") == time.strftime("%Y-%m-%d")
            found = items.get(name) if name else list(items.values())
            return {"found": found, "hours": hours, "today": is_today, "query": query}
        if request.method == "DELETE":
            return {"deleted": items.pop(name, None)}
        name = name or str(len(items))
        echo, is_named = body.pop("request", None), len(name) == len(FIXED_ID)
        old = items.get(name, {}) if request.method == "PATCH" else {}
        items[name] = old | body | {"rank": len(items), "named": is_named, "stamped": bool(stamp)}
        return {"item": items[name], "request": echo, "query": query}

    def state(self):
        return {shelf: list(items.values()) for shelf, items in self.items.items() if items}


def random_call(rng):
    method = rng.choice(["GET", "GET", "POST", "PUT", "PATCH", "DELETE"])
    path = [rng.choice(["books", "tools"])]
    if method != "POST" and (method != "GET" or rng.random() < 0.5):
        path.append(rng.choice(["0", "1", "<id>", FIXED_ID]))
    query, body = {"limit": rng.randint(1, 9)}, {}
    if method == "GET":
        query |= rng.choice([{}, {"since": "<hour ago>"}, {"day": "<today>"}])
    elif method != "DELETE":
        body = {"size": rng.randint(1, 99), "owner": FIXED_ID, "due": "2024-01-01"}
        body |= rng.choice([{}, {"at": "<now>"}, {"request": "<id>"}])
    shown = rng.random() < 0.6
    parts = {"method": method, "path": path, "query": query, "body": body}
    return parts | {"headers": dict(HEADERS), "is_shown": shown}


def other(value):
    return value + 1 if isinstance(value, int) else OTHER_VALUES.get(value, f"{value}x")


def changed(program, rng):
    """The kind of change, and a copy of the program that has it."""
    program = copy.deepcopy(program)
    calls = rng.choice(program)
    at = rng.randrange(len(calls) - 1)
    call = calls[at]
    kinds = ["method", "path", "query", "headers", "drop", "add", "reorder"]
    kind = rng.choice([*kinds, "body", "body"] if call["body"] else kinds)
    if kind == "method":
        call["method"] = rng.choice(sorted({"GET", "POST", "PUT", "DELETE"} - {call["method"]}))
    elif kind == "path":
        call["path"][-1] = other(call["path"][-1])
    elif kind == "drop":
        del calls[at]
    elif kind == "add":
        calls.insert(at, rng.choice([random_call(rng), *rng.choice(program)]))
    elif kind == "reorder":
        calls[at : at + 2] = calls[at + 1], call
    elif rng.random() < 0.3:
        del call[kind][rng.choice(sorted(call[kind]))]
    else:
        name = rng.choice(sorted(call[kind]))
        call[kind][name] = other(call[kind][name])
    return kind, program


@contextmanager
def server(port, harness=None):
    """Gives a function that has the server send a list of calls."""
    command = [sys.executable, str(SERVERS / "programmed.py"), str(port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    start = harness.spawn if harness else subprocess.Popen
    with start(command, env={"PATH": os.environ["PATH"]} | zone(), **pipes) as process:

        def perform(calls):
            print(json.dumps(calls), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield perform


def zone():
    return {"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}


@contextmanager
def behind_harness(path, mode, port):
    """Gives a function that runs a program as one case, and gives its answers and findings."""
    harness = Harness(path, mode, command=["server"], forwarded={}, settings=Settings())

    def run(program):
        harness.begin_case("flow")
        answers, findings = [], []
        for number, calls in enumerate(program):
            running = harness.begin(Operation(method=CALL_TOOL, name=f"tool-{number}"))
            answers.append(perform(calls))
            findings += harness.end(running, {"content": []}).misses
        return answers, findings + harness.end_case(passed=True).findings

    try:
        with server(port, harness) as perform:
            yield run
    finally:
        harness.close(finished=True)


@pytest.mark.parametrize(
    ("seed", "changes"),
    [(0, 20), *(pytest.param(seed, 50, marks=pytest.mark.full) for seed in range(1, 7))],
)
def test_replay_fails_whenever_the_live_run_does(tmp_path, monkeypatch, seed, changes):
    # This server sends one request at a time, so nothing is worth waiting for.
    monkeypatch.setattr(matcher, "GRACE_SECONDS", 0.01)
    rng, shelves, path = random.Random(seed), Shelves(), tmp_path / "a.session.db"
    program = [[random_call(rng) for _ in range(4)] for _ in range(3)]
    caught = Counter()
    with serve_api(shelves) as api, server(api.port) as perform:
        with behind_harness(path, "record", api.port) as record:
            answers, _ = record(program)
        state = shelves.state()

        def passes_live(program):
            shelves.items.clear()
            return [perform(calls) for calls in program] == answers and shelves.state() == state

        assert passes_live(program)
        with behind_harness(path, "replay", api.port) as replay:
            while caught.total() < changes:
                kind, other_program = changed(program, rng)
                if passes_live(other_program):
                    continue
                assert replay(other_program) != (answers, []), (kind, program, other_program)
                caught[kind] += 1
                if caught.total() % 5 == 0:
                    assert replay(program) == (answers, [])
    assert len(caught) >= 5, caught
