// The intake screen: its keys, and making sure that what was typed is saved before anything else happens.

import { callApi, showToast } from "./api.js";
import { ValueSaver } from "./intake-values.js";

const SIGNATURE_POLL_MS = 5000;
const byId = (id) => document.getElementById(id);
const on = (name, listener) => document.body.addEventListener(name, listener);
const saver = byId("values") && new ValueSaver(byId("values"));

async function afterSaving(action) {
  if (!saver || (await saver.save())) action();
  else showToast(byId("values-error").textContent);
}

// Runs `action` in place of the event's own, once the values are saved.
function holdUntilSaved(event, action) {
  if (!saver?.hasUnsaved) return;
  event.preventDefault();
  afterSaving(action);
}

function setUpValues(form) {
  const inputs = saver.boxes.map(({ input }) => input);
  const [examined, ...defects] = form.querySelectorAll("#damage input");
  const shown = () => inputs.filter((input) => !input.closest("details:not([open])"));
  form.onchange = () => saver.save();
  form.onsubmit = (event) => event.preventDefault();
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !inputs.includes(event.target)) return;
    event.preventDefault();
    const next = shown()[shown().indexOf(event.target) + (event.shiftKey ? -1 : 1)];
    next?.focus();
    next?.select?.();
    saver.save();
  };
  byId("zeros")?.addEventListener("click", () => {
    if (!examined.value) return examined.focus();
    for (const input of defects) input.value ||= "0";
    saver.save();
  });
  on("refresh", () => saver.sync());
  on("click", (event) => {
    const link = event.target.closest("a[href]:not([target])");
    if (link?.hash === "#damage" && examined) {
      event.preventDefault();
      byId("damage").open = true;
      examined.focus();
    } else if (link) holdUntilSaved(event, () => location.assign(link.href));
  });
  // A signature that follows a new value is refused by the server, since the verdict has changed.
  on("htmx:confirm", (event) => event.detail.verb !== "get" && holdUntilSaved(event, event.detail.issueRequest));
  byId("next-truck").onsubmit = (event) => holdUntilSaved(event, () => byId("next-truck").submit());
  addEventListener("beforeunload", (event) => saver.hasUnsaved && event.preventDefault());
  shown()
    .find((input) => !input.value)
    ?.focus();
}

// A signed lot's screen has its weights instead of its values. "Save and next truck" saves those too.
function setUpWeights(form) {
  byId("next-truck").onsubmit = (event) => {
    const changed = [...form.querySelectorAll("input")].filter((input) => input.value !== input.defaultValue);
    if (!changed.length) return;
    event.preventDefault();
    const body = Object.fromEntries([form.elements.revision, ...changed].map(({ name, value }) => [name, value]));
    callApi("PATCH", form.getAttribute("hx-patch"), body).then(
      () => byId("next-truck").submit(),
      (error) => showToast(error.message),
    );
  };
}

byId("print-slip")?.addEventListener("click", () => print());
if (saver) setUpValues(saver.form);
if (byId("weights")) setUpWeights(byId("weights"));
setInterval(
  () => byId("awaits-signature") && !document.hidden && document.body.dispatchEvent(new Event("refresh")),
  SIGNATURE_POLL_MS,
);
