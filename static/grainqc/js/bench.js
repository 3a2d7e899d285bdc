// Opens and closes the page's sample at a bench, without reloading the page, so that typed input is kept.

import { callApi, showToast } from "./api.js";

const bench = () => document.getElementById("bench").dataset;

document.body.addEventListener("click", async ({ target, detail }) => {
  const button = target.closest("[data-bench]")?.dataset;
  if (!button || detail > 1) return; // the second half of a double click would land on “Stop”
  const body = { sample: bench().sample, instrument: button.instrument, take_over: "takeOver" in button };
  await callApi("POST", button.bench, body).catch((error) => showToast(error.message));
  htmx.trigger("#bench", "poll");
});

// Whoever turns to this sample, in any tab, may scan it next. That scan must not go to the one before.
function leaveOtherSamples() {
  const { leaveOthers, sample } = bench();
  if (leaveOthers && !document.hidden) callApi("POST", leaveOthers, { sample }).catch(() => {});
}

leaveOtherSamples();
document.addEventListener("visibilitychange", leaveOtherSamples);
window.addEventListener("focus", leaveOtherSamples);
