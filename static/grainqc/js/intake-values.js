// Saves the intake screen's lab values as they are entered, and shows those that arrive from elsewhere.

import { csrfHeader, messages, showToast } from "./api.js";

function showText(box, text) {
  box.input.value = box.entered = box.saved = box.stored = text;
}

export class ValueSaver {
  constructor(form) {
    this.form = form;
    this.queue = Promise.resolve();
    // `entered` is the last finished text, `saved` the last that was accepted, and `stored` the server's.
    this.boxes = [...form.querySelectorAll("input, select")].map((input) => {
      const { value } = input;
      return { input, entered: value, saved: value, stored: value, isDamage: Boolean(input.closest("#damage")) };
    });
  }

  get hasUnsaved() {
    return this.boxes.some(({ input, saved }) => input.value !== saved);
  }

  // Saves everything that was typed. Resolves to true if it is all stored.
  save() {
    for (const box of this.boxes) box.entered = box.input.value;
    return (this.queue = this.queue.then(() => this.sendEntered()));
  }

  // Shows the stored values in the inputs that the user has not changed.
  sync() {
    this.queue = this.queue.then(async () => this.showStored((await this.post([])).stored));
  }

  async sendEntered() {
    const changed = this.boxes.filter(({ entered, saved }) => entered !== saved);
    // Every defect's amount is stored with the amount examined, so they go together.
    const withDamage = changed.some(({ isDamage }) => isDamage);
    const sent = this.boxes.filter((box) => changed.includes(box) || (withDamage && box.isDamage));
    const texts = sent.map(({ entered }) => entered);
    const { stored = {}, error } = sent.length ? await this.post(sent) : {};
    sent.forEach((box, place) => {
      const text = stored[box.input.name] ?? box.stored;
      if (!error) Object.assign(box, { saved: texts[place], stored: text });
      else if (text !== box.stored) {
        showText(box, text); // someone else's value: the user must see it before replacing it
        showToast(error);
      }
    });
    this.showOutcome(error, changed);
    if (sent.length) document.body.dispatchEvent(new Event("refresh"));
    return !error;
  }

  async post(boxes) {
    const body = new URLSearchParams({ sample: this.form.dataset.sample });
    for (const { input, entered, stored } of boxes) {
      body.set(input.name, entered);
      body.set(`was-${input.name}`, stored);
    }
    return fetch(location.pathname, { method: "POST", headers: csrfHeader, body })
      .then((response) => response.json())
      .catch(() => ({ error: messages.unreachable }));
  }

  showStored(stored = {}) {
    for (const box of this.boxes) {
      const text = stored[box.input.name] ?? box.stored;
      if (text !== box.stored && box.input.value === box.saved) showText(box, text);
    }
  }

  showOutcome(error, changed) {
    const [notice, status] = ["values-error", "values-saved"].map((id) => document.getElementById(id));
    Object.assign(notice, { textContent: error ? `${messages.unsaved} ${error}` : "", hidden: !error });
    if (changed.length) status.textContent = error ? "" : status.dataset.saved;
    for (const box of this.boxes) box.input.ariaInvalid = String(Boolean(error) && changed.includes(box));
  }
}
