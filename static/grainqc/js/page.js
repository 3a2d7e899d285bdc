// What every page does. Buttons call the API through htmx, so a page has no rules of its own.

import { csrfHeader, refusal, toast } from "./api.js";
import { drawCharts } from "./charts.js";

const on = (name, listener) => document.body.addEventListener(name, listener);

on("htmx:configRequest", ({ detail }) => Object.assign(detail.headers, csrfHeader));

on("htmx:beforeSwap", ({ detail }) => {
  // A redirect means that the login has expired.
  if (new URL(detail.xhr.responseURL).pathname === "/login/") location.reload();
  if (detail.requestConfig.verb !== "get") detail.shouldSwap = false;
});

on("htmx:afterRequest", ({ detail: { requestConfig, xhr, successful } }) => {
  if (requestConfig.verb === "get") return;
  if (!successful) return toast(refusal(xhr.status, xhr.responseText));
  // Not reload(): that would post a form again.
  location.replace(requestConfig.elt.dataset.then ?? location.pathname + location.search);
});

let refreshing = Promise.resolve();
let refreshWaits = false;
let refreshesUnderWay = 0;

// Most jobs end at once, so progress is asked for eagerly at first, and then only every fifth time.
const EAGER_POLLS = 25;
on("htmx:beforeRequest", (event) => {
  const { dataset } = event.detail.elt;
  if (!dataset.polls) return;
  if (refreshesUnderWay || (++dataset.polls > EAGER_POLLS && dataset.polls % 5)) event.preventDefault();
});

// A job has ended or an upload has arrived. Only the marked parts change, so nothing being typed is lost.
on("refresh", () => {
  if (document.querySelector("[data-reload]")) return location.reload();
  if (refreshWaits) return;
  refreshWaits = true;
  refreshesUnderWay++;
  refreshing = refreshing
    .then(refreshLiveParts)
    .catch(() => {})
    .then(() => refreshesUnderWay--);
});

async function refreshLiveParts() {
  refreshWaits = false;
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  for (const stale of document.querySelectorAll("[data-live]")) {
    const part = fresh.getElementById(stale.id);
    if (!part) continue;
    if (stale.value) part.value = stale.value;
    stale.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
    stale.replaceWith(part);
    htmx.process(part);
    drawCharts(part);
  }
}

// A date changes with each digit that is typed, so it waits for the button.
on("change", ({ target }) => target.type !== "date" && target.closest("[data-submit-on-change]")?.requestSubmit());

on("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    const search = document.getElementById("search");
    search.focus();
    search.select(); // a scanned label replaces the last search
  }
});

document.querySelector("[data-start-here] :is(input:not([type=hidden]), select)")?.focus({ preventScroll: true });
drawCharts(document);
