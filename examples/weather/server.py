"""A small MCP server on stdio that asks a weather API. It needs only the standard library."""

import json
import os
import sys
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

API_URL = os.environ.get("WEATHER_API_URL", "http://127.0.0.1:7358")
API_KEY = os.environ.get("WEATHER_API_KEY", "example-key-5521")

CITY = {"type": "string", "description": "The city's name, such as 서울 or Lisbon."}
DAYS = {"type": "integer", "minimum": 1, "maximum": 7, "description": "How many days ahead."}
TOOLS = [
    {
        "name": "get_weather",
        "description": "Get the current temperature and sky in a city.",
        "inputSchema": {"type": "object", "properties": {"city": CITY}, "required": ["city"]},
        "annotations": {"readOnlyHint": True},
    },
    {
        "name": "get_forecast",
        "description": "Get a city's daily forecast for up to a week.",
        "inputSchema": {
            "type": "object",
            "properties": {"city": CITY, "days": DAYS},
            "required": ["city", "days"],
        },
        "annotations": {"readOnlyHint": True},
    },
]


class ToolError(Exception):
    pass


class Outage(ToolError):
    pass


def get_weather(arguments: dict[str, Any]) -> dict[str, Any]:
    city = arguments.get("city")
    check(isinstance(city, str), "city must be a string")
    now = ask_api("current", city=city)["current"]
    return {"city": city, "tempC": now["celsius"], "sky": now["sky"]}


def get_forecast(arguments: dict[str, Any]) -> dict[str, Any]:
    city, days = arguments.get("city"), arguments.get("days", "")
    check(isinstance(city, str), "city must be a string")
    check(type(days) is int, "days must be an integer")
    check(1 <= days <= 7, "days must be from 1 to 7")
    try:
        daily = ask_api("forecast", city=city, days=days)["daily"]
    except Outage:
        daily = []  # A bug on purpose, for `mcpeak faults` to find.
    return {"city": city, "days": [{"tempC": day["celsius"], "sky": day["sky"]} for day in daily]}


def check(holds: bool, rule: str) -> None:
    if not holds:
        raise ToolError(f"Input validation error: {rule}")


def ask_api(resource: str, **query: Any) -> Any:
    url = f"{API_URL}/v1/{resource}?{urlencode(query, doseq=True)}"
    try:
        with urlopen(Request(url, headers={"Authorization": f"Bearer {API_KEY}"}), timeout=5) as r:
            return json.load(r)
    except HTTPError as error:
        if error.code == 404:
            raise ToolError(json.load(error)["error"]) from None
        raise Outage(f"The API said {error}.") from None
    except (OSError, HTTPException, ValueError):
        raise Outage("The weather API did not answer.") from None


def call_tool(params: dict[str, Any]) -> dict[str, Any]:
    tool = {"get_weather": get_weather, "get_forecast": get_forecast}.get(params["name"])
    try:
        if tool is None:
            raise ToolError(f"Unknown tool: {params['name']}")
        text, failed = json.dumps(tool(params.get("arguments") or {}), ensure_ascii=False), False
    except ToolError as error:
        text, failed = str(error), True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    match method:
        case "initialize":
            about = {"name": "weather", "version": "1.0.0"}
            offer = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            return {"result": offer | {"serverInfo": about}}
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": TOOLS}}
        case "tools/call":
            return {"result": call_tool(params)}
    return {"error": {"code": -32601, "message": f"Method not found: {method}"}}


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request:
            reply = answer(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
