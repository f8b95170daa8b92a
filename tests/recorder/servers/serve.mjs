// The Node twin of serve.py: its tools are the exports of the module that it is given.
import { appendFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { serve } from "./stdio.mjs";

const tools = await import(pathToFileURL(process.argv[2]));

await serve(async ({ name, arguments: input }) => {
  let value;
  try {
    value = await tools[name](input);
  } catch (error) {
    value = { raised: error.cause?.code ?? error.code ?? error.name, message: error.message };
  }
  appendFileSync("answers.jsonl", `${JSON.stringify(value)}\n`);
  return JSON.stringify(value);
});
