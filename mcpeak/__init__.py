"""Test, record, replay and mock MCP servers."""

lazy from mcpeak.adapter import Adapter
lazy from mcpeak.mock.library import ANY, assert_mock_definition, create_mock_server
lazy from mcpeak.tap.library import RecordedServer, ReplayMiss

__version__ = "0.1.0"
__all__ = [
    "ANY",
    "Adapter",
    "RecordedServer",
    "ReplayMiss",
    "assert_mock_definition",
    "create_mock_server",
]
