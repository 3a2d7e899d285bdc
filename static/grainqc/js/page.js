// Behaviour shared by every page. Buttons call the API through htmx, so business rules stay on the server.

import { csrfHeader, errorMessage, showToast } from "./api.js";
import { drawCharts } from "./charts.js";

const on = (name, listener) => document.body.addEventListener(name, listener);

// Reloading the answer to a form then fetches the page afresh, and does not post the form again.
history.replaceState(history.state, "", location.href);

// Ignore the second click of a double click. It may even land on the page that the first has loaded.
const WRITING_BUTTON =
  ":is([hx-post], [hx-patch], [hx-delete], form[method=post]) button:not([type=button]), " +
  "button:is([hx-post], [hx-patch], [hx-delete], [form])";
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest(WRITING_BUTTON)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

on("htmx:configRequest", ({ detail }) => Object.assign(detail.headers, csrfHeader));

on("htmx:beforeSwap", ({ detail }) => {
  // A redirect means that the login has expired.
  if (new URL(detail.xhr.responseURL).pathname === "/login/") location.reload();
  if (detail.requestConfig.verb !== "get") detail.shouldSwap = false;
});

// Listens to the request itself. If a refresh replaces the button meanwhile, htmx's later events never arrive.
on("htmx:beforeSend", ({ detail: { requestConfig, xhr } }) => {
  if (requestConfig.verb === "get") return;
  xhr.addEventListener("loadend", () => {
    if (!xhr.status || xhr.status >= 400) return showToast(errorMessage(xhr.status, xhr.responseText));
    location.replace(requestConfig.elt.dataset.then ?? location.pathname + location.search);
  });
});

let refreshChain = Promise.resolve();
let refreshQueued = false;
let pendingRefreshes = 0;

// Most jobs finish quickly, so poll on every tick at first, and later on every fifth.
const FAST_POLLS = 25;
on("htmx:beforeRequest", (event) => {
  const { dataset } = event.detail.elt;
  if (!dataset.polls) return;
  if (pendingRefreshes || (++dataset.polls > FAST_POLLS && dataset.polls % 5)) event.preventDefault();
});

// Fired when a job ends or an upload arrives. Only data-live elements are replaced, so typed input is kept.
on("refresh", () => {
  if (document.querySelector("[data-reload]")) return location.reload();
  if (refreshQueued) return;
  refreshQueued = true;
  pendingRefreshes++;
  refreshChain = refreshChain
    .then(refreshLiveParts)
    .catch(() => {})
    .then(() => pendingRefreshes--);
});

async function refreshLiveParts() {
  refreshQueued = false;
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  for (const stale of document.querySelectorAll("[data-live]")) {
    const part = fresh.getElementById(stale.id);
    if (!part) continue;
    if (stale.value) part.value = stale.value;
    for (const box of part.querySelectorAll(".details-switch > input[data-name]"))
      box.checked = stale.querySelector(`[data-name="${CSS.escape(box.dataset.name)}"]`)?.checked ?? box.checked;
    stale.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
    stale.replaceWith(part);
    htmx.process(part);
    drawCharts(part);
    watchScrollBoxes(part);
  }
}

// A table that is wider than its box must be reachable by keyboard, to scroll it.
const scrollBoxes = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
});
const watchScrollBoxes = (root) => root.querySelectorAll(".scroll").forEach((box) => scrollBoxes.observe(box));

on("click", ({ target }) => {
  if (!target.matches(".more-filters")) return;
  target.ariaExpanded = "true";
  target.form.querySelector(".field ~ .field :is(input, select)").focus();
});

// Submit on change, except for date inputs, which fire "change" on every digit.
on("change", ({ target }) => target.type !== "date" && target.closest("[data-submit-on-change]")?.requestSubmit());

on("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    const search = document.getElementById("search");
    search.focus();
    search.select(); // so that a scanned barcode replaces the previous query
  }
});

// Each control declares its own shortcut, in aria-keyshortcuts.
on("keydown", (event) => {
  if (!event.altKey || event.ctrlKey || event.repeat) return; // AltGr, which types letters, sets both
  const shortcut = `Alt+${event.code.replace("Key", "")}`;
  const control = document.querySelector(`[aria-keyshortcuts="${shortcut}"]`);
  if (!control) return;
  event.preventDefault();
  control.click();
});

document.querySelector("[data-start-here] :is(input:not([type=hidden]), select)")?.focus({ preventScroll: true });
drawCharts(document);
watchScrollBoxes(document);
