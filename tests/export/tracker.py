"""An issue tracker with state, in several styles, and random use of it.

As a script it is an MCP server that sends each call to the API at the URL it is given.
"""

import json
import random
import sys
import time
import urllib.request
import uuid
from copy import deepcopy

from mcpeak.protocol.results import text_result
from mcpeak.protocol.server.core import Server
from mcpeak.protocol.server.methods import tool_methods
from mcpeak.protocol.server.stdio import serve_stdio

READS = ["get_issue", "list_issues", "list_comments", "get_project"]
WRITES = ["create_project", "create_issue", "close_issue", "reopen_issue", "add_comment"]
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}} for name in [*READS, *WRITES, "delete_issue"]
]
PAGE = 20
TITLES = ["Crash on start", "Slow search", "Typo in docs", "Dark mode", "Lost settings"]


class Tracker:
    def __init__(self, seed, *, keeps_writes=True):
        styles = random.Random(seed)
        self.key = styles.choice(["number", "id"])
        self.is_prose, self.is_wrapped = styles.random() < 0.3, styles.random() < 0.5
        self.keeps_writes = keeps_writes
        self.data = {"issues": {}, "projects": {}, "last": 0}

    def call(self, tool, arguments):
        before = self.data if self.keeps_writes else deepcopy(self.data)
        try:
            return text_result(getattr(self, tool)(**arguments))
        except KeyError:
            return text_result("Not found", is_error=True)
        except FileExistsError:
            return text_result("That name is taken", is_error=True)
        finally:
            self.data = before

    def create_project(self, name):
        if name in self.data["projects"]:
            raise FileExistsError
        self.data["projects"][name] = {"id": str(uuid.uuid4()), "name": name, "url": f"/p/{name}"}
        return self.get_project(name)

    def get_project(self, name):
        return self.data["projects"][name]

    def create_issue(self, title):
        self.data["last"] += 1
        key = self.data["last"] if self.key == "number" else str(uuid.uuid4())
        issue = {self.key: key, "title": title, "state": "open", "url": f"/issues/{key}"}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.data["last"]))
        self.data["issues"][key] = issue | {"created_at": now, "comments": []}
        return f"Created issue #{key}." if self.is_prose else self.get_issue(key)

    def get_issue(self, issue_id):
        issue = self.data["issues"][issue_id]
        if self.is_prose:
            return f"#{issue_id} {issue['title']} is {issue['state']}"
        return issue | {"comments": len(issue["comments"])}

    def list_issues(self, state):
        issues = self.data["issues"].items()
        items = [self.get_issue(key) for key, issue in issues if issue["state"] == state]
        items = items[-PAGE:]
        if self.is_prose:
            return "\n".join(items) or "Nothing found."
        return {"total_count": len(items), "items": items} if self.is_wrapped else items

    def close_issue(self, issue_id, state="closed"):
        self.data["issues"][issue_id]["state"] = state
        return "Done." if self.is_wrapped else self.get_issue(issue_id)

    def reopen_issue(self, issue_id):
        return self.close_issue(issue_id, "open")

    def add_comment(self, issue_id, text):
        comments = self.data["issues"][issue_id]["comments"]
        comments.append({"id": len(comments) + 1, "text": text})
        return comments[-1]

    def list_comments(self, issue_id):
        return self.data["issues"][issue_id]["comments"]

    def delete_issue(self, issue_id):
        del self.data["issues"][issue_id]
        return "Deleted."


def random_calls(seed, tracker, length):
    """Each call is drawn once the last has run. The last calls read what was written."""
    draw, known = random.Random(seed), []
    yield "create_issue", {"title": "First"}
    for _ in range(length):
        known += [key for key in tracker.data["issues"] if key not in known]
        issue = {"issue_id": draw.choice(known)}
        project = {"name": draw.choice(["apollo", "gemini"])}
        choices = [
            ("create_issue", {"title": draw.choice(TITLES)}),
            *[("get_issue", issue)] * 3,
            *[("list_issues", {"state": draw.choice(["open", "closed"])})] * 2,
            *[(tool, issue) for tool in ("close_issue", "close_issue", "reopen_issue")],
            ("add_comment", issue | {"text": draw.choice(["Seen", "Me too"])}),
            ("list_comments", issue),
            draw.choice([("create_project", project), ("get_project", project)]),
            draw.choice([("delete_issue", issue), ("list_comments", issue)]),
        ]
        yield draw.choice(choices)
    yield "create_issue", {"title": "Last"}
    yield "get_issue", {"issue_id": list(tracker.data["issues"])[-1]}


def server_for(call):
    return Server("tracker", "1", tool_methods(lambda: TOOLS, call))


def forward(tool, arguments):
    request = urllib.request.Request(f"{sys.argv[1]}/{tool}", json.dumps(arguments).encode())
    with urllib.request.urlopen(request) as response:
        return json.load(response)


if __name__ == "__main__":
    serve_stdio(server_for(forward))
