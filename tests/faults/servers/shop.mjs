// A server on the TypeScript SDK. Its argument names the one bug that it has, if any.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const bug = process.argv[2];
const { SHOP_URL, SHOP_TOKEN } = process.env;
const say = (text, isError = false) => ({ content: [{ type: "text", text }], isError });

async function send(key) {
  const response = await fetch(`${SHOP_URL}/v1/orders`, {
    method: "POST",
    body: '{"sku": "pot"}',
    // A new key for each attempt protects nothing.
    headers: { Authorization: `Bearer ${SHOP_TOKEN}`, "Idempotency-Key": bug === "repeated-write" ? randomUUID() : key },
    signal: bug === "hang" ? undefined : AbortSignal.timeout(400),
  });
  if (!response.ok) throw Object.assign(new Error(), { wait: response.headers.get("retry-after") });
  return response.json();
}

async function sendWithRetries() {
  const key = randomUUID();
  for (let retries = bug === "retry-storm" ? 7 : 1; retries > 0; retries--) {
    try {
      return await send(key);
    } catch (error) {
      if (bug !== "retry-storm") await sleep(1000 * (error.wait ?? 0.1));
    }
  }
  return send(key);
}

const server = new Server({ name: "shop", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: "order", inputSchema: { type: "object" } }] }));
server.setRequestHandler(CallToolRequestSchema, async () => {
  try {
    return say(`Order ${(await sendWithRetries()).id} is placed.`);
  } catch (error) {
    if (bug === "false-success") return say("Order undefined is placed.");
    if (bug === "protocol-error") throw error;
    if (bug === "crash") setImmediate(() => Promise.reject(error));
    if (bug === "leak") console.error("Failed with", SHOP_TOKEN);
    return say("The shop is down.", true);
  }
});
await server.connect(new StdioServerTransport());
