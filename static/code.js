// A code box is a plain textarea with transparent text, over a coloured copy of that text.

const MAX_COLOURED = 40_000;
const TOKEN = /("(?:[^"\\\n]|\\.)*")(\s*:)?|(-?\d[\d.eE+-]*)|\b(?:true|false|null)\b/g;
const painted = new WeakMap();

function span(className, content) {
  const element = Object.assign(document.createElement("span"), { className });
  element.append(content);
  return element;
}

function coloured(text) {
  const parts = new DocumentFragment();
  let end = 0;
  for (const { 0: token, 1: string, 2: colon, 3: number, index } of text.matchAll(TOKEN)) {
    const kind = colon ? "key" : string ? "string" : number ? "number" : "literal";
    parts.append(text.slice(end, index), span(`json-${kind}`, token));
    end = index + token.length;
  }
  parts.append(text.slice(end));
  return parts;
}

function paintBox(box) {
  const [copy, area] = box.children;
  const text = area.value || area.placeholder;
  const colours = box.matches(".json") && text.length <= MAX_COLOURED;
  // The copy sets the height, so its last line must end too.
  if (colours) drawLines(copy, text.split("\n"));
  else if (painted.delete(copy) || copy.textContent !== `${text}\n`) copy.textContent = `${text}\n`;
  const problems = document.getElementById(`${area.id}/problems`)?.textContent;
  const faulty = copy.children[problems?.match(/ line (\d+) column /)?.[1] - 1];
  copy.querySelector(".faulty")?.classList.remove("faulty");
  faulty?.classList.add("faulty");
}

// Only the lines that changed are drawn again, which keeps typing quick in a long text.
function drawLines(copy, lines) {
  if (!painted.has(copy)) copy.replaceChildren();
  const old = painted.get(copy) ?? [];
  const shared = Math.min(old.length, lines.length);
  let [head, tail] = [0, 0];
  while (head < shared && old[head] === lines[head]) head++;
  while (head + tail < shared && old.at(-1 - tail) === lines.at(-1 - tail)) tail++;
  for (const stale of [...copy.children].slice(head, old.length - tail)) stale.remove();
  const fresh = new DocumentFragment();
  for (const line of lines.slice(head, lines.length - tail)) fresh.append(span("line", coloured(`${line}\n`)));
  copy.insertBefore(fresh, copy.children[head]);
  painted.set(copy, lines);
}

export function paint(root) {
  root.querySelectorAll(".code-box").forEach(paintBox);
  for (const block of root.querySelectorAll("pre[data-json]:not(:has(span))")) {
    block.replaceChildren(coloured(block.textContent));
  }
}

ui.on("input", ".code-box", paintBox);

ui.on("keydown", ".code-box.json textarea", (area, event) => {
  if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
  const indent = line.match(/^ */)[0] + (/[[{]$/.test(line) ? "  " : "");
  event.preventDefault();
  // Unlike setRangeText, this keeps the browser's own undo.
  document.execCommand("insertText", false, `\n${indent}`);
  // Scrolls the caret into view.
  area.blur();
  area.focus();
});
