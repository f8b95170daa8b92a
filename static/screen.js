// A screen that the server draws anew as people type. Each POST carries what was typed since the last
// one, so no action can miss an edit, and says which version the page showed. The answer is morphed in.

import { paint } from "./code.js";

const PAUSE_MS = 250;
const WATCH_MS = 1000;
const BUSY_WATCH_MS = 150;
const live = document.getElementById("live");
const screen = document.getElementById("screen");
const CONTROLS = '#screen :is(input, select, textarea)[name*="/"]';

// By control's name: the text, and the version that was on the screen when typing began.
let waiting = new Map();
let travelling = new Map();
let timer;
let leaving = false;
let isPosting = false;
let typedSinceClick = false;
let nextFocus = null;
let wasDisconnected = false;
let restoredFields = null;

const unsent = () => new Map([...travelling, ...waiting]);
const send = () => htmx.ajax("POST", `${live.dataset.at}/entries`, { source: live });
const hasUnsentEdits = () => [...unsent().keys()].some((name) => /^\d/.test(name));

function enter(control, pause) {
  const since = unsent().get(control.name)?.since ?? screen.dataset.version;
  const text = control.type === "checkbox" && !control.checked ? "" : control.value;
  waiting.delete(control.name);
  waiting.set(control.name, { text, since });
  clearTimeout(timer);
  timer = setTimeout(send, pause);
}

function addEntries(body, entries) {
  body.set("seen", screen.dataset.version ?? "");
  body.set("fields", restoredFields ?? screen.dataset.fields);
  for (const [name, { text, since }] of entries) {
    body.append(name, text);
    if (since) body.append(`since/${name}`, since);
  }
  return body;
}

ui.on("input", `${CONTROLS}:not([data-on-change])`, (control, event) => {
  typedSinceClick = event instanceof InputEvent;
  enter(control, typedSinceClick ? PAUSE_MS : 0);
});
ui.on("change", "[data-on-change]", (control) => enter(control, 0));
ui.on("click", "[data-sets]", (button, event) => {
  if (event.detail > 1 && "focusNext" in button.dataset) return;
  nextFocus = button.dataset.focusNext;
  enter(button, 0);
});
ui.on("click", "[data-enters]", (button) => {
  for (const input of button.closest("dialog").querySelectorAll("input[type=hidden]")) {
    waiting.delete(input.name);
    enter(input, 0);
  }
});
live.addEventListener("click", () => (typedSinceClick = false), { capture: true });

document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  if (ctx.request.method !== "POST") return;
  const body = ctx.request.body;
  for (const name of [...body.keys()]) if (name.includes("/")) body.delete(name);
  [travelling, waiting] = [waiting, new Map()];
  addEntries(body, travelling);
  clearTimeout(timer);
  isPosting = true;
  // The button may have left the page while its request waited in the queue.
  Object.assign(ctx, { target: live, swap: "none" });
});

document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
  if (ctx.hx.redirect) leaving = true;
  if (!ctx.response.headers.has("Entries")) return;
  ctx.taken = ctx.response.headers.get("Entries") === "taken" ? [...travelling.keys()] : [];
  restoredFields = null;
  travelling.clear();
});

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.request.method === "POST") [travelling, waiting, isPosting] = [new Map(), unsent(), false];
  if (ctx.taken) {
    // What was typed meanwhile goes on from this page's own edit.
    for (const name of ctx.taken) if (waiting.has(name)) waiting.get(name).since = screen.dataset.version;
    follow(screen.dataset);
  } else if (waiting.size && ctx.request.method === "POST" && ctx.sourceElement !== live && !leaving) {
    // An action that failed drew nothing, so the typing that it carried goes again by itself.
    send();
  }
  paint(live);
});

// A control shows what the server holds, unless it has newer input of its own.
htmx.registerExtension("entries", {
  htmx_before_morph_node(control, { newNode }) {
    if (control.matches?.("details")) newNode.open = control.open;
    if (!control.matches?.(CONTROLS)) return;
    if (unsent().has(control.name)) return false;
    if (control.matches("select")) {
      // Morphing one option into another would leave the choice at its old position.
      if (control.value !== newNode.value || control.innerHTML !== newNode.innerHTML) control.replaceChildren();
    } else if (control.matches("[type=checkbox], [type=radio]")) {
      control.checked = newNode.defaultChecked;
    } else if (control.value !== newNode.defaultValue) {
      control.value = newNode.defaultValue;
    }
  },
});

function follow({ address, title, fields, focus, reveal, download }) {
  // The history keeps this tab's fields through a reload and Back.
  history.replaceState({ ...history.state, fields }, "", address);
  document.title = `${title} · MCPeak`;
  if (download !== undefined) connection.download(`${live.dataset.at}/download`);
  paint(live);
  if (reveal) document.querySelector(reveal)?.scrollIntoView({ block: "nearest" });
  const named = nextFocus && (document.getElementById(nextFocus) ?? document.getElementById(`${nextFocus}:as`));
  const target = named || (focus && document.querySelector(focus));
  nextFocus = null;
  // A late answer must not take the caret from someone who has gone on typing.
  if (!target || typedSinceClick) return;
  const card = target.closest("article");
  card?.scrollIntoView({ block: "nearest" });
  (target.disabled ? card.querySelector("button") : target).focus();
}

// Another tab, a file on disk or a running program may have changed what this page should show.
async function watch() {
  const before = screen.dataset.signature;
  const signature = await connection.read(`${live.dataset.at}/signature`);
  live.toggleAttribute("data-gone", signature === "gone");
  const isBehind = signature !== before && before === screen.dataset.signature;
  const isDue = isBehind || (waiting.size && wasDisconnected);
  if (signature && signature !== "gone" && isDue && !isPosting && !leaving) await send();
  wasDisconnected = !signature;
  setTimeout(watch, "busy" in screen.dataset ? BUSY_WATCH_MS : WATCH_MS);
}

// Closing the dialog gives up waiting for a server.
const giveUp = ({ target }) =>
  target.querySelector(".htmx-request:has(.waiting)")?.dispatchEvent(new Event("htmx:abort"));
document.getElementById("dialogs").addEventListener("close", giveUp, { capture: true });

ui.on("click", ".call", (call) => {
  live.querySelector(".call[aria-current]")?.removeAttribute("aria-current");
  call.ariaCurrent = true;
});

ui.on("click", "a[href]:not([download], [target])", async (link, event) => {
  const isUnsaved = "unsaved" in screen.dataset || hasUnsentEdits();
  if (!isUnsaved || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  leaving = await ui.ask("Leave without saving? Your edits stay as a draft, under Unsaved work.", "Leave");
  if (leaving) location.assign(link.href);
});

addEventListener("beforeunload", (event) => {
  if (("unsaved" in screen.dataset || hasUnsentEdits()) && !leaving) event.preventDefault();
  const fields = JSON.parse(screen.dataset.fields);
  for (const [name, { text }] of unsent()) if (name.startsWith("screen/")) fields[name.slice(7)] = text;
  history.replaceState({ ...history.state, fields: JSON.stringify(fields) }, "");
  const body = addEntries(new URLSearchParams(), unsent());
  // A beacon outlives the page, but takes only 64 KB.
  if (unsent().size && !navigator.sendBeacon(`${live.dataset.at}/entries`, body)) send();
});

paint(live);
if (history.state?.fields && history.state.fields !== JSON.stringify(JSON.parse(screen.dataset.fields))) {
  restoredFields = history.state.fields;
  send();
}
setTimeout(watch, BUSY_WATCH_MS);
