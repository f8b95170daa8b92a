"""Test, record, replay and mock MCP servers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mcpeak.adapter import Adapter
    from mcpeak.mock.library import ANY, assert_mock_definition, create_mock_server

__version__ = "0.1.0"
__all__ = ["ANY", "Adapter", "assert_mock_definition", "create_mock_server"]


def __getattr__(name: str) -> object:
    # Every command imports this package, and most need none of these.
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'mcpeak' has no attribute {name!r}")
    home = "mcpeak.adapter" if name == "Adapter" else "mcpeak.mock.library"
    return getattr(import_module(home), name)
