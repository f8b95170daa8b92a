"""Whole business actions as MCP tools: declared, routed and executed in separate layers."""

from mcpeak.adapter.adapter import Adapter
from mcpeak.adapter.call import Call
from mcpeak.adapter.failure import Failure
from mcpeak.adapter.results import Verbatim, listing

__all__ = ["Adapter", "Call", "Failure", "Verbatim", "listing"]
