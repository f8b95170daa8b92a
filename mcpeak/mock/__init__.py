"""Mock MCP servers that answer from a definition."""
