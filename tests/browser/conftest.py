import json
import os
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import serve_api
from tests.support.dashboard import dashboard, project
from tests.support.tools import find_chromium, npm_packages
from tests.support.workbench import WEATHER_SERVER

__all__ = ["dashboard", "project"]

PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 60_000))
SERIOUS_FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
  .filter((rule) => ["serious", "critical"].includes(rule.impact))
  .flatMap((rule) => rule.nodes.map((node) => `${node.html}: ${node.failureSummary}`))"""
SIDEWAYS_SCROLLERS = """() => [...document.querySelectorAll("html, main, .pane, dialog[open]")]
  .filter((box) => box.scrollWidth > box.clientWidth + 1)
  .map((box) => box.cloneNode().outerHTML)"""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker("browser")
            if "check_page" in item.fixturenames:
                item.add_marker("node")


# Playwright keeps an event loop running in this thread, which other folders' tests cannot share.
@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def console_errors():
    return []


@pytest.fixture
def page(browser, dashboard, console_errors):
    """A signed-in page. Any error in its console fails the test."""
    with browser.new_context(
        base_url=dashboard.home,
        viewport={"width": 1360, "height": 860},
        permissions=["clipboard-read", "clipboard-write"],
        reduced_motion="reduce",
    ) as context:
        errors = console_errors
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: errors.append(str(event.error)))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        context.request.get(dashboard.link, max_redirects=0)
        yield context.new_page()
        assert errors == []


@pytest.fixture(scope="session")
def check_page():
    """Assert that a page is accessible and holds, narrow and wide, in light and dark."""
    axe = (npm_packages("axe-core@4.14.1") / "node_modules/axe-core/axe.min.js").read_text("utf-8")

    def check(page):
        viewport = page.viewport_size
        page.wait_for_load_state()
        if not page.evaluate("'axe' in window"):
            page.evaluate(axe)
        for width, scheme in ((640, "dark"), (1920, "light")):
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(SIDEWAYS_SCROLLERS) == [], f"at {width} px"
            assert page.evaluate(SERIOUS_FINDINGS) == [], f"at {width} px, {scheme}"
        page.set_viewport_size(viewport)

    return check


@pytest.fixture
def api(project):
    """The API of the server in `.mcp.json`. It holds back its answer for the city "slow"."""

    def answer(request):
        if "slow" in request.path:
            api.release.wait(120)
        return {"current": {"celsius": 21.5, "sky": "맑음"}}

    patient = project.parent / "server.py"
    patient.write_bytes(Path(WEATHER_SERVER[1]).read_bytes().replace(b"timeout=5", b"timeout=120"))
    with serve_api(answer) as api:
        api.release = threading.Event()
        server = {
            "command": sys.executable,
            "args": [str(patient)],
            "env": {"WEATHER_API_URL": api.url},
        }
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"weather": server}}))
        yield api
        api.release.set()
