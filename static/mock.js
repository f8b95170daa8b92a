// The editor's state is on the server. Each POST carries what was typed since the last one,
// so no action can miss an edit, and the answer is morphed into the screen.

import { paint } from "./mock-code.js";

const PAUSE_MS = 250;
const editor = document.getElementById("editor");
const screen = document.getElementById("screen");
const CONTROLS = '#screen :is(input, select, textarea)[name*="/"]';

let waiting = new Map();
let travelling = new Map();
let timer;
let leaving = false;
let typedSinceClick = false;

const unsent = () => new Map([...travelling, ...waiting]);
const send = () => htmx.ajax("POST", `${editor.dataset.at}/entries`, { source: editor });
const isUnsaved = () =>
  "unsaved" in screen.dataset || [...unsent().keys()].some((name) => /^\d/.test(name));

function enter(control, pause) {
  waiting.delete(control.name);
  waiting.set(control.name, control.type === "checkbox" && !control.checked ? "" : control.value);
  clearTimeout(timer);
  timer = setTimeout(send, pause);
}

ui.on("input", `${CONTROLS}:not([data-on-change])`, (control, event) => {
  typedSinceClick = event instanceof InputEvent;
  enter(control, typedSinceClick ? PAUSE_MS : 0);
});
ui.on("change", "[data-on-change]", (control) => enter(control, 0));
ui.on("click", "[data-sets]", (button) => enter(button, 0));

editor.addEventListener("click", () => (typedSinceClick = false), { capture: true });

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.request.method !== "POST") return;
  const body = ctx.request.body;
  for (const name of [...body.keys()]) if (name.includes("/")) body.delete(name);
  [travelling, waiting] = [waiting, new Map()];
  for (const [name, text] of travelling) body.append(name, text);
  clearTimeout(timer);
  // The button may have left the page while its request waited in the queue.
  Object.assign(ctx, { target: editor, swap: "none" });
});

document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.hx.redirect) leaving = true;
  if (ctx.request.method === "POST" && ctx.response.headers.has("Entries-Taken")) travelling.clear();
});

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST") [travelling, waiting] = [new Map(), unsent()];
  if (ctx.response?.headers.has("Entries-Taken")) follow(screen.dataset);
  // An action that failed drew nothing, so the typing that it carried goes again by itself.
  else if (waiting.size && ctx.request.method === "POST" && ctx.sourceElement !== editor && !leaving) send();
  paint(editor);
});

// A control shows what the server holds, unless it has newer input of its own.
htmx.registerExtension("entries", {
  htmx_before_morph_node(control, { newNode }) {
    if (!control.matches?.(CONTROLS)) return;
    if (unsent().has(control.name)) return false;
    if (control.matches("select")) {
      if (control.value !== newNode.value) control.replaceChildren();
    } else if (control.matches("[type=checkbox], [type=radio]")) {
      control.checked = newNode.defaultChecked;
    } else if (control.value !== newNode.defaultValue) {
      control.value = newNode.defaultValue;
    }
  },
});

function follow(state) {
  const { address, file, focus, reveal, download } = state;
  if (new URL(address, document.baseURI).href !== location.href) history.replaceState(history.state, "", address);
  document.title = `${file} · MCPeak`;
  if (download !== undefined) {
    connection.download(`${editor.dataset.at}/download`);
  }
  paint(editor);
  if (reveal) document.querySelector(reveal)?.scrollIntoView({ block: "nearest" });
  const target = focus && document.querySelector(focus);
  // A late answer must not take the caret from someone who has gone on typing.
  if (!target || typedSinceClick) return;
  const card = target.closest("article");
  card?.scrollIntoView({ block: "nearest" });
  (target.disabled ? card.querySelector("button") : target).focus();
}

// Closing the dialog gives up waiting for a server.
const giveUp = ({ target }) =>
  target.querySelector(".htmx-request:has(.waiting)")?.dispatchEvent(new Event("htmx:abort"));
document.getElementById("dialogs").addEventListener("close", giveUp, { capture: true });

ui.on("click", ".call", (call) => {
  editor.querySelector(".call[aria-current]")?.removeAttribute("aria-current");
  call.ariaCurrent = true;
});

ui.on("click", "a[href]:not([download], [href^='#'])", async (link, event) => {
  if (!isUnsaved() || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  leaving = await ui.ask("Leave without saving? Your edits stay as a draft, under Mock.", "Leave");
  if (leaving) location.assign(link.href);
});

addEventListener("beforeunload", (event) => {
  if (isUnsaved() && !leaving) event.preventDefault();
  const body = new URLSearchParams(unsent());
  const address = `${editor.dataset.at}/entries`;
  // A beacon outlives the page, but takes only 64 KB.
  if (body.size && !navigator.sendBeacon(address, body)) send();
});

paint(editor);
