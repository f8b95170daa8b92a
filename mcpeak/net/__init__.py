"""Sending HTTP, for the MCP client and the bridge."""
