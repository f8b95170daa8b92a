// The Node twin of serve.py: its tools are the exports of the module that it is given.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const tools = await import(pathToFileURL(process.argv[2]));

async function call({ name, arguments: input }) {
  let value;
  try {
    value = await tools[name](input);
  } catch (error) {
    value = { raised: error.cause?.code ?? error.code ?? error.name, message: error.message };
  }
  appendFileSync("answers.jsonl", `${JSON.stringify(value)}\n`);
  return { content: [{ type: "text", text: JSON.stringify(value) }] };
}

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "scripted", version: "1" },
  }),
  "tools/list": () => ({ tools: [] }),
  "tools/call": call,
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = methods[method]
    ? { result: await methods[method](params) }
    : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}
process.exit();
