import pytest

from mcpeak.bridge.settings import Settings
from mcpeak.bridge.tools import Bridge
from tests.support.adapters import body_of, write
from tests.support.api import serve_api


def echo(request):
    return {
        "path": request.path,
        "headers": dict(request.headers),
        "body": request.body.decode("latin-1"),
    }


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home and a working folder of the test's own, and no proxy."""
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "MCPEAK_BRIDGE_TOKEN", "POSTMAN_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def api():
    """Echoes each request, until a test sets `handler`."""
    with serve_api(echo) as server:
        yield server


@pytest.fixture
def stranger():
    with serve_api(echo) as server:
        yield server


class Agent:
    """`agent.call_api(…)` calls that tool of a bridge, and gives the result's body."""

    def __init__(self, bridge):
        self.adapter = bridge.adapter
        self.names = [tool["name"] for tool in self.adapter.list_tools()]

    def __getattr__(self, tool):
        [name] = [name for name in self.names if name.endswith(tool)]
        return lambda **arguments: body_of(self.adapter.call(name, arguments))


@pytest.fixture
def start(tmp_path, api):
    """Start a bridge on a document. Its base is the loopback API unless the test says otherwise."""

    def start(document=None, *, writes=True, **settings):
        if document:
            settings = {
                "source": write(tmp_path / "source.json", document),
                "base_url": api.url,
            } | settings
        bridge = Bridge(Settings(**settings), tmp_path / "bridge.json")
        if writes:
            bridge.adapter.allow_writes()
        return Agent(bridge)

    return start
