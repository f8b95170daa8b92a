"""A made-up notes API on loopback, which keeps its notes in memory."""

import argparse
import itertools
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

NOTES: dict[str, dict[str, Any]] = {}
IDS = itertools.count(41)


class NotesApi(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        note = {"id": next(IDS), "done": False} | self.body()
        NOTES[f"/v1/notes/{note['id']}"] = note
        self.reply(201, note)

    def do_GET(self) -> None:
        self.reply_with(NOTES.get(self.path))

    def do_PATCH(self) -> None:
        NOTES.get(self.path, {}).update(self.body())
        self.reply_with(NOTES.get(self.path))

    def do_DELETE(self) -> None:
        self.reply_with(NOTES.pop(self.path, None))

    def body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply_with(self, note: dict[str, Any] | None) -> None:
        self.reply(200 if note else 404, note or {"error": "No such note."})

    def reply(self, status: int, document: dict[str, Any]) -> None:
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=7359, help="0 takes a free port")
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), NotesApi)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
