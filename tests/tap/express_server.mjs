import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";
import { z } from "zod";

const [port, api] = process.argv.slice(2);
const app = express().use(express.json());

app.post("/mcp", async (request, response) => {
  const server = new McpServer({ name: "tides", version: "1" });
  server.registerTool("tide", { inputSchema: { harbour: z.string() } }, async ({ harbour }) => {
    const answer = await fetch(`${api}/tides?${process.env.PARAMETER ?? "harbour"}=${harbour}`);
    return { content: [{ type: "text", text: await answer.text() }] };
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response, request.body);
});
app.listen(Number(port), "127.0.0.1");
