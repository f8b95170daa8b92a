// A growing recording is morphed in place, which must not undo folds or the selection.
htmx.config.morphIgnore.push("aria-expanded", "aria-current", "open");

ui.on("click", ".fold", (button) => {
  button.ariaExpanded = button.ariaExpanded !== "true";
});

// Chips of one kind exclude each other, yet each can be switched off again.
ui.on("input", ".chip input", (chosen) => {
  for (const chip of chosen.form.querySelectorAll(`[name=${chosen.name}]`)) {
    if (chip !== chosen) chip.checked = false;
  }
});

// The chosen tab stays chosen while walking from call to call.
let tab = null;
ui.on("click", "[role=tab]", (chosen) => {
  tab = chosen.id;
});

htmx.onLoad((element) => {
  if (element.id === "follower") htmx.trigger(document.body, "grown");
  document.getElementById(tab)?.click();
  const shown = document.querySelector("[data-shows]")?.dataset.shows;
  document.querySelector("#timeline [aria-current]")?.removeAttribute("aria-current");
  document.getElementById(shown)?.setAttribute("aria-current", "true");
});

addEventListener("load", () => {
  document.querySelector("#timeline [aria-current]")?.scrollIntoView({ block: "nearest" });
});
