"""Files for the Mock screen to work on, and its requests made without a browser."""

import html
import json
import re
from urllib.parse import quote

from playwright.sync_api import expect

from mcpeak_recorder.model import CALL_TOOL, Operation, ServerDescription
from tests.support.commands import wait_until
from tests.support.recordings import close, exchange, new_writer, request

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "get_weather", "description": "The weather now.", "inputSchema": CITY}
JSON = [("Content-Type", "application/json")]


def answer(city, result, **keys):
    return {"tool": "get_weather", "args": {"city": city}, "result": result, **keys}


def write_mock(project, *responses, tools=(TOOL,), name="a.mock.json"):
    responses = responses or (answer("서울", {"tempC": 21}), answer("Oslo", {"tempC": 4}))
    (project / name).write_text(json.dumps({"tools": tools, "responses": responses}), "utf-8")
    return project / name


def journals(project):
    return sorted((project.parent / "state").rglob("*.jsonl"))


def read(path):
    return json.loads(path.read_bytes())


def api_body(city):
    return {
        "current": {"celsius": 21.5, "sky": "clear", "station": city},
        "daily": [{"high": 24, "low": 15}, {"high": 22, "low": 14}],
        "credit": "See https://weather.example/terms, please.",
    }


def write_recording(path, cities=("Oslo", "서울"), body=api_body, extra=()):
    """A call of `get_weather` for each city, each with one HTTP call."""
    writer = new_writer(path)
    writer.describe_server(ServerDescription(info={"name": "weather"}, tools=[TOOL]))
    for city in cities:
        call = writer.begin(Operation(method=CALL_TOOL, name="get_weather", params={"city": city}))
        writer.add(exchange(request(f"/now?city={city}"), body(city), JSON, interaction=call))
        text = json.dumps({"city": city, "tempC": 21.5})
        writer.end(call, {"content": [{"type": "text", "text": text}]})
    for item in extra:
        writer.add(item)
    return close(writer)


class Screen:
    """The editor, as the page's script drives it."""

    def __init__(self, client, address="/mock/edit?file=a.mock.json", response=None):
        self.client = client
        self.html = (response or client.get(address)).text
        self.at = re.search('data-at="(.*?)"', self.html)[1]
        self.held = {}
        self._hold_state()

    @property
    def text(self):
        return html.unescape(self.html)

    @property
    def state(self):
        return re.search('id="state".*?><span.*?>(.*?)<', self.html)[1]

    @property
    def cards(self):
        """The ids of the cards on the page, tools first."""
        return re.findall(r'<article id="card-(\d+)"', self.html)

    def post(self, action, entries=None):
        response = self.client.post(
            f"{self.at}/{action}", data=self.held | (entries or {}), headers={"HX-Request": "true"}
        )
        response.raise_for_status()
        self.html = response.text
        self._hold_state()
        return self.text

    def settle(self):
        """Look again, as the page does, until nothing is running."""
        wait_until(lambda: "data-busy" not in self.post("entries"))
        return self.text

    def press(self, label):
        """Send the request of the first button with this label."""
        found = re.search(
            rf'hx-post="([^"]*)"[^>]*>(?:<svg(?:(?!</svg>).)*</svg>)?{label}', self.html
        )
        return self.post(html.unescape(found[1]).removeprefix(f"{self.at}/"))

    def set(self, **fields):
        return self.post("entries", {f"screen/{name}": text for name, text in fields.items()})

    def _hold_state(self):
        for name, attribute in (("seen", "version"), ("fields", "fields")):
            if found := re.search(f'data-{attribute}="(.*?)"', self.html):
                self.held[name] = html.unescape(found[1])

    def type(self, card, **fields):
        return self.post("entries", {f"{card}/{name}": text for name, text in fields.items()})

    def problems_at(self, card, field):
        found = re.search(f'id="{card}/{field}/problems".*?>(.*?)</div>', self.text, re.S)[1]
        return re.findall("<p.*?>(.*?)</p>", found)


def open_mock(page, path):
    page.goto(f"mock/edit?file={quote(path.name)}")
    return path


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def press(page, name, role="button", within=None, key="Enter"):
    """Work a control as a keyboard does: it must be a tab stop, and take the key."""
    control = (within or page).get_by_role(role, name=name, exact=True)
    expect(control).to_be_enabled()
    page.wait_for_load_state()
    assert control.evaluate("control => control.tabIndex") == 0
    control.press(key)


def save(page):
    with page.expect_response("**/save"):
        page.keyboard.press("Control+s")
    expect(page.locator("#state")).to_have_text("Saved")
