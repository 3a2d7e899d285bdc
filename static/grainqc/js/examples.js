// Example kernels: removing one, and remembering whether the gallery's panel is open.

import { callApi, showToast } from "./api.js";

const CLOSED = "examples-closed";

document.addEventListener("click", async ({ target: { dataset } }) => {
  if (!dataset.removeExample || !confirm(dataset.question)) return;
  await callApi("DELETE", dataset.removeExample).catch((error) => showToast(error.message));
  document.body.dispatchEvent(new Event("refresh"));
});

const panel = document.getElementById("example-kernels");
if (panel) {
  panel.open = localStorage.getItem(CLOSED) !== "true";
  panel.ontoggle = () => localStorage.setItem(CLOSED, !panel.open);
}
