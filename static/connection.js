// What a page does when the dashboard stops, and when it starts again under a new secret path.

const connection = (() => {
  const base = document.querySelector("base");
  const banner = () => document.getElementById("disconnected");

  function setConnected(connected) {
    banner().togglePopover(!connected);
    document.documentElement.toggleAttribute("data-disconnected", !connected);
  }

  // Storage belongs to one port, unlike a cookie, so other servers on loopback cannot read this.
  localStorage.start = JSON.stringify({ base: base.getAttribute("href"), folder: base.dataset.folder });

  addEventListener("storage", ({ key, newValue }) => {
    const start = key === "start" && JSON.parse(newValue);
    if (start?.folder !== base.dataset.folder) return;
    history.replaceState(history.state, "", location.href.replace(base.getAttribute("href"), start.base));
    base.href = start.base;
    setConnected(true);
  });

  document.addEventListener("htmx:before:response", (event) => {
    const isLocked = event.detail.ctx.response.status === 401;
    setConnected(!isLocked);
    if (isLocked) event.preventDefault();
  });

  document.addEventListener("htmx:error", ({ detail }) => {
    if (detail.error instanceof TypeError && !detail.ctx?.response) setConnected(false);
  });

  // The text at an address, or null when the dashboard does not give it.
  async function read(address) {
    const response = await fetch(address).catch(() => null);
    setConnected(response !== null && response.status !== 401);
    return response?.ok ? response.text().catch(() => null) : null;
  }

  // A plain link would fail without a word, or save the error as the file.
  async function download(address) {
    const response = await fetch(address, { headers: { Accept: "text/plain" } }).catch(() => null);
    if (!response || response.status === 401) return setConnected(false);
    if (!response.ok) return ui.toast(await response.text(), "danger");
    const file = await response.blob().catch(() => null);
    if (!file) return ui.toast("The download broke off, so nothing was saved. The dashboard's terminal says why.", "danger");
    const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  ui.on("click", "a[download]", (link, event) => {
    event.preventDefault();
    if (event.detail < 2) download(link.getAttribute("href"));
  });

  return { read, download };
})();
