// The intake screen: its keys, and making sure that what was typed is saved before anything else happens.

import { showToast } from "./api.js";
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

byId("print-slip")?.addEventListener("click", () => print());
if (saver) setUpValues(saver.form);
setInterval(
  () => byId("awaits-signature") && !document.hidden && document.body.dispatchEvent(new Event("refresh")),
  SIGNATURE_POLL_MS,
);
