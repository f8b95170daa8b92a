import sys

import pytest

from mcpeak import Adapter
from tests.support.adapters import body_of

SERVER = """
import logging, os, signal
from mcpeak import Adapter
from mcpeak.adapter import tasks

# An unanswered task counts as abandoned at once.
tasks.GRACE = -3600
logging.basicConfig()
adapter = Adapter("shop", credentials=["SHOP_TOKEN"], state="state")

@adapter.tool({"properties": {"die": {}}}, writes=True)
def order(call, die=False):
    "Order."
    with open("orders", "a") as file:
        file.write(f"{call.task_id}\\n")
    if die:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"number": os.urandom(8).hex()}

@adapter.tool(writes=True)
def cancel(call):
    "Cancel."

@adapter.tool({"properties": {"size": {}}})
def fetch(call, size):
    "Fetch."
    return size and bytes(size)

@adapter.tool()
def chatter(call):
    "Chatter."
    secret = call.credential("SHOP_TOKEN")
    print("ready", secret)
    os.write(1, b"raw\\n")
    logging.error("with %s", secret)
    raise ValueError(secret)

adapter.main()
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The command of an adapter that keeps its state and orders in the working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "server.py").write_text(SERVER)
    return sys.executable, "server.py"


@pytest.fixture
def adapter(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "7/lime+ab9Q")
    return Adapter("shop", credentials=["SHOP_TOKEN", "UNSET_TOKEN"], state=tmp_path / "state")


@pytest.fixture
def declare(adapter):
    """Declare a function as a tool that takes any arguments, and get a way to call it."""

    def declare(function, schema=None, name="act", **policy):
        function.__doc__ = "Acts."
        adapter.tool(schema or {"additionalProperties": True}, name=name, **policy)(function)
        return lambda **arguments: body_of(adapter.call(name, arguments))

    return declare
