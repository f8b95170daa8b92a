"""Postman collections and OpenAPI descriptions, served as MCP tools."""
