"""The MCP wire: revisions, the client and the server core."""
