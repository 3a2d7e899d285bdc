// Kernel labels with undo. A change shows at once and is saved in the background, in order.

import { callApi, showToast, messages } from "./api.js";

const stateOf = ({ defect_class, struck }) => ({ defect_class, struck });

export class Labels {
  #undoStack = [];
  #unsent = new Map(); // maps each unsaved object to its last saved state
  #sending = false;

  constructor({ labelsUrl, classes, damaged }, onChange, onSaving = () => {}) {
    Object.assign(this, { url: labelsUrl, onChange, onSaving });
    this.classes = new Map([...classes, damaged].map((defectClass) => [defectClass.id, defectClass]));
    addEventListener("beforeunload", (event) => this.#sending && event.preventDefault());
  }

  // `changes` pairs each object with its new { defect_class, struck }.
  set(changes) {
    if (!changes.length) return;
    this.#undoStack.push(changes.map(([object]) => [object, stateOf(object)]));
    this.#apply(changes);
  }

  undo() {
    const changes = this.#undoStack.pop() ?? [];
    this.#apply(changes);
    return changes.map(([object]) => object);
  }

  #apply(changes) {
    for (const [object, state] of changes) {
      if (!this.#unsent.has(object)) this.#unsent.set(object, stateOf(object));
      this.onChange(Object.assign(object, state));
    }
    if (!this.#sending) this.#send();
  }

  async #send() {
    this.onSaving((this.#sending = true));
    while (this.#unsent.size) {
      const batch = this.#unsent;
      this.#unsent = new Map();
      try {
        await callApi("POST", this.url, [...batch.keys()]);
      } catch (error) {
        // Roll back every unsaved change, so that the screen matches the server.
        for (const [object, saved] of [...this.#unsent, ...batch]) this.onChange(Object.assign(object, saved));
        this.#unsent.clear();
        showToast(`${messages.unsaved} ${error.message}`);
      }
    }
    this.onSaving((this.#sending = false));
  }
}
