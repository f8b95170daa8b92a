"""A made-up weather API on loopback, for the example server to call."""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

CITIES = {
    "서울": {"id": "seoul", "country": "KR", "celsius": 21.5, "sky": "clear", "humidity": 48},
    "Lisbon": {"id": "lisbon", "country": "PT", "celsius": 17.0, "sky": "cloudy", "humidity": 71},
    "Nairobi": {"id": "nairobi", "country": "KE", "celsius": 24.3, "sky": "rain", "humidity": 83},
}
OFFLINE_STATION = "Nuuk"
SKIES = ["clear", "cloudy", "rain"]


def current(city: dict[str, Any], query: dict[str, str]) -> dict[str, Any]:
    return {
        "current": {key: city[key] for key in ("celsius", "sky", "humidity")},
        "station": {"id": f"{city['id']}-1", "access_token": f"station-{city['id']}-48213"},
        "notice": f"Live radar is at https://radar.weather.example/{city['id']}. Data is made up.",
    }


def forecast(city: dict[str, Any], query: dict[str, str]) -> dict[str, Any]:
    days = range(1, min(int(query.get("days", 3)), 14) + 1)
    return {
        "daily": [{"day": n, "celsius": city["celsius"] + n, "sky": SKIES[n % 3]} for n in days]
    }


ROUTES = {"/v1/current": current, "/v1/forecast": forecast}


class WeatherApi(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        name = query.get("city", "")
        if not self.headers.get("Authorization"):
            self.reply(401, {"error": "An API key is required."})
        elif name == OFFLINE_STATION:
            self.close_connection = True  # Shows how a failed call is recorded.
        elif url.path not in ROUTES or name not in CITIES:
            self.reply(404, {"error": f"No such city. Try one of: {', '.join(CITIES)}."})
        else:
            location = {"name": name, "country": CITIES[name]["country"]}
            self.reply(200, {"location": location} | ROUTES[url.path](CITIES[name], query))

    def reply(self, status: int, document: dict[str, Any]) -> None:
        body = json.dumps(document, ensure_ascii=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=7358, help="0 takes a free port")
    server = ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), WeatherApi)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
