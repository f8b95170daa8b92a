"""Fixtures for a real dashboard on a folder of the test's own."""

from contextlib import contextmanager

import httpx
import pytest

from mcpeak_dashboard.server import Dashboard
from tests.support.commands import start_command, wait_until

AWKWARD = "<img src=x onerror=alert(1)> \"서울' &amp; #?%20 " + "W" * 150
_FOCUSED_NAME = """() => {
  const control = document.activeElement;
  if (control === document.body) return "";
  return control.ariaLabel ?? (control.labels?.[0] ?? control).textContent.trim();
}"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "state"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def dashboard(project):
    dashboard = Dashboard()
    with dashboard.serving(project):
        yield dashboard


@pytest.fixture
def client(dashboard):
    with signed_in(dashboard.link) as client:
        yield client


@contextmanager
def started(folder):
    """A client of a dashboard that stops with the block."""
    dashboard = Dashboard()
    with dashboard.serving(folder), signed_in(dashboard.link) as client:
        yield client


@contextmanager
def running(folder, *flags, before=(), **options):
    """The command as users start it, and a client. `before` is a command to wrap it in."""
    command = (*before, "mcpeak-dashboard", "--no-open", "--port", 0, *flags)
    with start_command(*command, cwd=folder, **options) as process:
        try:
            with signed_in(link_of(process)) as client:
                yield process, client
        finally:
            process.kill()


def link_of(process):
    return next(line.strip() for line in process.stdout if "token=" in line)


def signed_in(link):
    options = {"trust_env": False, "verify": False, "timeout": 120}
    answer = httpx.get(link, **options)
    home = answer.headers.get("location", link.partition("?")[0])
    return httpx.Client(base_url=home, cookies=answer.cookies, follow_redirects=True, **options)


def hold(page, pattern):
    """Keep the next such request from the server. Gives the function that lets it go."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def release():
        # Playwright calls its handlers only while it is busy with something.
        wait_until(lambda: page.title() and held)[0].continue_()

    return release


def copied_by(page, action):
    page.evaluate("navigator.clipboard.writeText('')")
    action()
    return wait_until(lambda: page.evaluate("navigator.clipboard.readText()"))


def tab_to(page, name):
    """Press Tab until the control with this label or text has the focus. Gives the keyboard."""
    page.wait_for_load_state()
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate(_FOCUSED_NAME).startswith(name):
            return page.keyboard
    raise AssertionError(f"Tab never reaches {name!r}")
