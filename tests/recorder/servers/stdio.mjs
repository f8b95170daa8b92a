// The least that an MCP server does. `call` gives the text that answers a tool call.
import { createInterface } from "node:readline";

export async function serve(call) {
  const methods = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "scripted", version: "1" },
    }),
    "tools/list": () => ({ tools: [] }),
    "tools/call": async (params) => ({ content: [{ type: "text", text: await call(params) }] }),
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params } = JSON.parse(line);
    const reply = methods[method]
      ? { result: await methods[method](params) }
      : { error: { code: -32601, message: "Method not found" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  }
  process.exit();
}
