// Usage: node sdk_client.mjs legacy|auto URL, or the same with a command in place of the URL.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, command, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "test", version: "1" },
  { versionNegotiation: { mode }, capabilities: { elicitation: {} } },
);
const replies = [{ action: "decline" }, { action: "accept", content: { reason: "fixed" } }];
client.setRequestHandler("elicitation/create", async () => replies.shift());
await client.connect(
  args.length
    ? new StdioClientTransport({ command, args })
    : new StreamableHTTPClientTransport(new URL(command)),
);
await client.listTools();
const [resource] = (await client.listResources()).resources;
const [template] = (await client.listResourceTemplates()).resourceTemplates;
const [{ name }] = (await client.listPrompts()).prompts;

const reports = [];
const onprogress = ({ progress, total }) => reports.push([progress, total]);
async function texts(tools, options) {
  const answers = [];
  for (const name of tools) answers.push(await client.callTool({ name, arguments: { n: 7 } }, options));
  return answers.map((answer) => answer.content[0].text);
}
const read = async (uri) => (await client.readResource({ uri })).contents[0].text;
const typed = { ref: { type: "ref/prompt", name }, argument: { name: "tone", value: "k" } };

const seen = {
  version: client.getNegotiatedProtocolVersion(),
  instructions: client.getInstructions(),
  sum: (await client.callTool({ name: "add", arguments: { a: 1, b: 2 } })).structuredContent,
  rejected: (await client.callTool({ name: "add", arguments: {} })).isError,
  flow: await texts(["get", "close", "get", "close", "get"]),
  polls: await texts(["poll", "poll", "poll"], { onprogress }),
  reports,
  fault: await texts(["crash"]).catch((error) => error.code),
  resources: [await read(resource.uri), await read(template.uriTemplate.replace("{n}", "7"))],
  prompt: (await client.getPrompt({ name, arguments: { tone: "kind" } })).messages[0].content.text,
  completions: (await client.complete(typed)).completion.values,
};
console.log(JSON.stringify(seen));
await client.close();
