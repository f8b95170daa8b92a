import pytest

from mcpeak import Adapter
from tests.support.adapters import body_of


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
