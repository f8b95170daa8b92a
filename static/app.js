// Behaviour that every screen shares. Markup asks for it with data attributes.

const ui = (() => {
  const TOAST_MS = 5000;
  const root = document.documentElement;
  const visible = (element) => element.checkVisibility();
  // A modal dialog has the keyboard to itself.
  const scope = () => [...document.querySelectorAll("dialog:modal")].at(-1) ?? document;
  const all = (selector) => [...scope().querySelectorAll(selector)].filter(visible);

  function on(type, selector, handler) {
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handler(element, event);
    });
  }

  function toast(text, kind = "success") {
    const element = document.getElementById(`toast-${kind}`).content.firstElementChild.cloneNode(true);
    element.querySelector("p").textContent = text;
    document.getElementById("toasts").append(element);
    present(element);
  }

  function present(toast) {
    const toasts = toast.parentElement;
    // An error stays until it is dismissed, or there is newer news.
    for (const other of [...toasts.children].filter((one) => one !== toast)) {
      if (other.matches(".danger") || other.textContent.trim() === toast.textContent.trim()) other.remove();
    }
    // Showing it again lifts it above a dialog that opened since.
    toasts.togglePopover(false);
    toasts.togglePopover(true);
    if (!toast.matches(".danger")) setTimeout(() => toast.remove(), TOAST_MS);
  }

  function ask(question, label = "Continue") {
    const dialog = document.getElementById("ask");
    dialog.querySelector("p").textContent = question;
    dialog.querySelector("[value=yes]").textContent = label;
    dialog.returnValue = "";
    dialog.showModal();
    return new Promise((resolve) => {
      dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
    });
  }

  function selectTab(chosen) {
    for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  }

  function walk(step) {
    const items = all("[data-item]");
    let index = items.findIndex((item) => item.contains(document.activeElement));
    if (index < 0) index = items.findIndex((item) => item.matches("[aria-current]"));
    const next = items[index < 0 ? 0 : index + step];
    next?.focus();
    if (next?.dataset.item === "open") next.click();
  }

  const keys = {
    j: () => walk(1),
    k: () => walk(-1),
    r: () => all("[data-key=r]")[0]?.click(),
    "/": () => all("input[type=search]")[0]?.select(),
    "?": () => document.getElementById("shortcuts").showModal(),
  };

  document.addEventListener("keydown", (event) => {
    const command = event.ctrlKey || event.metaKey;
    const typing = event.target.isContentEditable
      || event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
    // Also behind a dialog, which may only be waiting for its answer: the save queues after that.
    const save = document.querySelector("[data-save]");
    if (save && command && event.key.toLowerCase() === "s") {
      event.preventDefault();
      save.click();
    } else if (command && !typing && event.key.toLowerCase() === "z") {
      all(event.shiftKey ? "#redo" : "#undo")[0]?.click();
    } else if (event.key === "Escape" && event.target.matches("input[type=search]")) {
      if (!event.target.value) event.target.blur();
    } else if (event.key === "Escape" && !typing && !document.querySelector(".menu:popover-open")) {
      all("[data-escape]")[0]?.click();
    } else if (!typing && !command && !event.altKey && Object.hasOwn(keys, event.key)) {
      event.preventDefault();
      keys[event.key]();
    }
  });

  on("keydown", "[role=tab]", (tab, event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    const tabs = [...tab.parentElement.querySelectorAll("[role=tab]")];
    const next = tabs.at((tabs.indexOf(tab) + step) % tabs.length);
    next.focus();
    next.click();
  });

  on("click", "[role=tab][aria-controls]", selectTab);
  on("click", "[data-open]", (button) => document.querySelector(button.dataset.open).showModal());
  on("click", "[data-focuses]", (button) => document.querySelector(button.dataset.focuses).focus());
  on("click", "[data-close]", (button) => button.closest("dialog").close());
  on("click", "[data-dismiss]", (button) => button.closest(".toast").remove());
  on("click", ".menu :is(a, button)", (item) => item.closest(".menu").hidePopover());

  on("click", "[data-copy]", async (button) => {
    await navigator.clipboard.writeText(button.dataset.copy);
    button.classList.add("copied");
    setTimeout(() => button.classList.remove("copied"), 1500);
    toast("Copied");
  });

  on("click", "[data-theme-switch]", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = localStorage.theme = theme === system ? "" : theme;
  });

  document.addEventListener("htmx:confirm", async (event) => {
    const { ctx, issueRequest, dropRequest } = event.detail;
    if (!ctx.confirm) return;
    event.preventDefault();
    (await ask(ctx.confirm, ctx.sourceElement.dataset.confirmLabel)) ? issueRequest() : dropRequest();
  });

  // The second half of a double click would act again, or on whatever has taken the first one's place.
  function dropRepeatedClick(event) {
    const button = event.detail > 1 ? event.target.closest("button") : null;
    if (!button?.matches("[hx-post], form:is([hx-post], [method=post]) :not([type=button])")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  document.addEventListener("click", dropRepeatedClick, { capture: true });

  // A "show more" button is replaced by what it loads, which then takes over the focus.
  let handsOver = false;
  document.addEventListener("htmx:before:swap", ({ detail }) => {
    const source = detail.ctx.sourceElement;
    handsOver = source === document.activeElement && source.matches("[data-more]");
  });

  htmx.onLoad((element) => {
    const first = handsOver && element.querySelector("a, summary, input");
    if (first) {
      first.focus();
      handsOver = false;
    }
    if (element.matches(".toast")) present(element);
    for (const dialog of [element, ...element.querySelectorAll("dialog")]) {
      if (!dialog.matches("dialog[data-modal]")) continue;
      delete dialog.dataset.modal;
      dialog.showModal();
    }
  });

  // A page that comes back from the browser's memory would show how things once stood.
  addEventListener("pageshow", (event) => event.persisted && location.reload());

  root.dataset.theme = localStorage.theme ?? "";
  return { on, toast, ask };
})();
