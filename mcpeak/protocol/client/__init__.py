"""The MCP client, on stdio and Streamable HTTP."""
