// A code box is a plain textarea with transparent text, over a coloured copy of that text.

const MAX_COLOURED = 40_000;
const TOKEN = /("(?:[^"\\\n]|\\.)*")(\s*:)?|(-?\d[\d.eE+-]*)|\b(?:true|false|null)\b/g;
const painted = new WeakMap();

function colour(element, text, isJson) {
  const parts = document.createDocumentFragment();
  let end = 0;
  for (const match of isJson && text.length <= MAX_COLOURED ? text.matchAll(TOKEN) : []) {
    const [token, string, colon, number] = match;
    const span = document.createElement("span");
    span.className = `json-${colon ? "key" : string ? "string" : number ? "number" : "literal"}`;
    span.textContent = token;
    parts.append(text.slice(end, match.index), span);
    end = match.index + token.length;
  }
  element.replaceChildren(parts, text.slice(end));
}

function paintBox(box) {
  const [copy, { value, placeholder }] = box.children;
  const isJson = box.matches(".json");
  const state = `${isJson} ${value || placeholder}`;
  if (painted.get(copy) === state) return;
  painted.set(copy, state);
  // The copy sets the height, and a last line that is empty has none.
  colour(copy, `${value || placeholder}\n`, isJson);
}

export function paint(root) {
  root.querySelectorAll(".code-box").forEach(paintBox);
  for (const block of root.querySelectorAll("pre[data-json]")) colour(block, block.textContent, true);
}

ui.on("input", ".code-box", paintBox);

ui.on("keydown", ".code-box.json textarea", (area, event) => {
  if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
  const indent = line.match(/^ */)[0] + (/[[{]$/.test(line) ? "  " : "");
  event.preventDefault();
  // Unlike setRangeText, this keeps the browser's own undo.
  document.execCommand("insertText", false, `\n${indent}`);
});
