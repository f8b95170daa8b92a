// Usage: node sdk_client.mjs legacy|auto URL, or the same with a command in place of the URL.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  args.length
    ? new StdioClientTransport({ command, args })
    : new StreamableHTTPClientTransport(new URL(command)),
);
await client.listTools();
const success = await client.callTool({ name: "add", arguments: { a: 1, b: 2 } });
const rejection = await client.callTool({ name: "add", arguments: {} });
const version = client.getNegotiatedProtocolVersion();
console.log(JSON.stringify([version, success.structuredContent, rejection.isError]));
await client.close();
