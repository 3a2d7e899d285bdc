// Labels change on screen at once and are saved behind the person's back, in the order given.

import { call, toast, words } from "./api.js";

const stateOf = ({ defect_class, struck }) => ({ defect_class, struck });

export class Labels {
  #undoable = [];
  #unsent = new Map(); // each object that waits to be saved, and its last saved state
  #sending = false;

  constructor({ labelsUrl, classes, damaged }, onChange, onSaving = () => {}) {
    Object.assign(this, { url: labelsUrl, onChange, onSaving });
    this.classes = new Map([...classes, damaged].map((known) => [known.id, known]));
    addEventListener("beforeunload", (event) => this.#sending && event.preventDefault());
  }

  // `changes` pairs each object with its new { defect_class, struck }.
  set(changes) {
    if (!changes.length) return;
    this.#undoable.push(changes.map(([object]) => [object, stateOf(object)]));
    this.#apply(changes);
  }

  undo() {
    const changes = this.#undoable.pop() ?? [];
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
        await call("POST", this.url, [...batch.keys()]);
      } catch (error) {
        // What is on screen must be what is stored.
        for (const [object, saved] of [...this.#unsent, ...batch]) this.onChange(Object.assign(object, saved));
        this.#unsent.clear();
        toast(`${words.unsaved} ${error.message}`);
      }
    }
    this.onSaving((this.#sending = false));
  }
}
