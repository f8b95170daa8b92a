// A correct server on the TypeScript SDK, whose schemas Zod 3 or Zod 4 writes.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const { z } = await import(`zod/${process.argv[2]}`);
const server = new McpServer({ name: "shop", version: "1" });
const tool = (name, inputSchema) =>
  server.registerTool(name, { inputSchema }, () => ({ content: [{ type: "text", text: "ok" }] }));

const address = z.object({ street: z.string().min(2).max(20), postcode: z.string().regex(/^\d{5}$/) });
const category = z.lazy(() =>
  z.object({ name: z.string(), parent: category.nullable(), children: z.array(category).optional() }),
);

tool("search", {
  query: z.string().startsWith("q:").endsWith("!"),
  limit: z.number().int().min(1).max(50).default(10),
  offset: z.number().int().optional(),
  ratio: z.number().positive().lt(1).optional(),
  step: z.number().multipleOf(0.1).min(0.3).max(0.9).optional(),
  size: z.coerce.number().optional(),
  colour: z.enum(["red", "green", "blue"]).nullish(),
  page: z.union([z.number(), z.literal("last")]).optional(),
  name: z.string().regex(/^\p{L}+$/u).optional(),
});
tool("order", {
  billing: address,
  shipping: address.optional(),
  strict: z.object({ id: z.string() }).strict().optional(),
  payment: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("card"), digits: z.string().length(4) }),
    z.object({ kind: z.literal("transfer"), due: z.string().date() }),
  ]),
  category: category.optional(),
  both: z.intersection(z.object({ a: z.string() }), z.object({ b: z.number() })).optional(),
});
tool("collect", {
  point: z.tuple([z.number(), z.string()]),
  row: z.tuple([z.string()]).rest(z.number()).optional(),
  tags: z.array(z.string()).min(1).max(3),
  stock: z.record(z.string(), z.number().nonnegative()),
  anything: z.any(),
});
tool("schedule", {
  at: z.string().datetime(),
  owner: z.string().uuid(),
  site: z.string().url(),
  mail: z.string().email(),
  every: z.string().duration(),
  blob: z.string().base64(),
  ticket: z.string().ulid(),
});

await server.connect(new StdioServerTransport());
