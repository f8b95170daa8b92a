// A bookmark, or a page of an earlier start, goes on once the new link has been opened in this browser.

function goOn() {
  const { base } = JSON.parse(localStorage.start ?? "{}");
  if (!base || location.pathname.startsWith(base)) return;
  const query = new URLSearchParams(location.search);
  query.delete("token");
  location.replace(base + location.pathname.replace(/^\/(-\w+\/)?/, "") + (query.size ? `?${query}` : ""));
}

addEventListener("storage", goOn);
document.documentElement.dataset.theme = localStorage.theme ?? "";
goOn();
