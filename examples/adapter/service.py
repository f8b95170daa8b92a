"""A stand-in for a service that runs browsers, with the small steps that such APIs have."""

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

EXITS = {"kr": "192.0.2.10", "us": "198.51.100.20", "de": None}
PAGES = {"https://shop.example/": ("Shop", [f"https://shop.example/{n}" for n in range(120)])}
browsers = {}


def answer(action, profile, body):
    if action == "open":
        browsers[profile] = {"address": None, "warm": False}
        return 200, {}
    if profile not in browsers:
        return 404, {"error": "NOT_OPEN", "detail": f"The profile {profile} is not open."}
    browser = browsers[profile]
    if action == "exit":
        browser["address"] = EXITS.get(body["region"])
        if not browser["address"]:
            return 503, {"error": "NO_EXIT", "detail": f"No exit is free in {body['region']}."}
    elif action == "warm-up":
        browser["warm"] = True
    elif action == "visit":
        if body["url"] not in PAGES:
            return 404, {"error": "NO_PAGE", "detail": f"There is no page at {body['url']}."}
        title, links = PAGES[body["url"]]
        return 200, {"title": title, "links": links, "html": f"<h1>{title}</h1>" * 4000}
    return 200, browser


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        profile, action = self.path.split("/")[-2:]
        if self.headers["Authorization"] == f"Bearer {os.environ['BROWSER_API_TOKEN']}":
            status, reply = answer(action, profile, body)
        else:
            status, reply = 401, {"error": "BAD_TOKEN", "detail": "The token is wrong."}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8766)
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler)
    if not os.environ.get("BROWSER_API_TOKEN"):
        parser.error("set BROWSER_API_TOKEN to the token that clients must send")
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
