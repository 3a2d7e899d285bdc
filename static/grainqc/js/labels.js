// Kernel labels with undo. A change shows at once and is saved in the background, in order.

import { callApi, showToast, messages } from "./api.js";

export const STRUCK = { defect_class: null, struck: true };
export const ofClass = (id) => ({ defect_class: id ?? null, struck: false });

// Clearing gives a struck-out object its earlier class back. A kernel on a sorted tray always has a class.
export const cleared = (object) => ofClass((object.struck && object.before_strike) || object.tray_class);

const stateOf = ({ defect_class, struck }) => ({ defect_class, struck });
const addressOf = ({ extraction, row }) => `${extraction}/${row}`;

// The server refuses a mark if the stored label is no longer `was`. A tray's own class needs no label.
function markFor([object, was]) {
  const { extraction, row, defect_class, struck, tray_class } = object;
  return { extraction, row, defect_class: defect_class === tray_class ? null : defect_class, struck, was };
}

export class Labels {
  #undoStack = [];
  #unsent = new Map(); // maps each unsaved object to its last saved state
  #sending = null;

  // `onStatus` is given "saving", "saved", or "failed" with the objects that were not saved.
  constructor({ labelsUrl, classes, damaged }, { onChange, onStatus = () => {} }) {
    Object.assign(this, { url: labelsUrl, onChange, onStatus });
    this.classes = new Map([...classes, damaged].map((defectClass) => [defectClass.id, defectClass]));
    addEventListener("beforeunload", (event) => this.#sending && event.preventDefault());
    addEventListener("pageshow", (event) => event.persisted && location.reload());
  }

  // `changes` pairs each object with its new { defect_class, struck }.
  set(changes) {
    if (!changes.length) return;
    this.#undoStack.push(changes.map(([object]) => [object, stateOf(object)]));
    this.#apply(changes);
  }

  undo() {
    const changes = this.#undoStack.pop() ?? [];
    if (changes.length) this.#apply(changes);
    return changes.map(([object]) => object);
  }

  // Waits for the changes under way, and returns whether they were saved.
  async saved() {
    return (await this.#sending) ?? true;
  }

  #apply(changes) {
    for (const [object, state] of changes) {
      if (!this.#unsent.has(object)) this.#unsent.set(object, stateOf(object));
      if (!object.struck) object.before_strike = object.defect_class;
      this.onChange(Object.assign(object, state));
    }
    this.#sending ??= this.#send();
  }

  async #send() {
    this.onStatus("saving");
    let failed;
    while (this.#unsent.size) {
      const batch = this.#unsent;
      this.#unsent = new Map();
      try {
        await callApi("POST", this.url, [...batch].map(markFor));
      } catch (error) {
        failed = this.#rollBack(batch, error.cause?.current ?? []);
        showToast(`${messages.unsaved} ${error.message}`);
      }
    }
    this.#sending = null;
    this.onStatus(failed ? "failed" : "saved", failed);
    return !failed;
  }

  // Takes back every unsaved change, so that the screen matches the server, and returns those objects.
  #rollBack(batch, changedElsewhere) {
    const saved = new Map([...batch, ...this.#unsent, ...batch]);
    const current = new Map(changedElsewhere.map((label) => [addressOf(label), stateOf(label)]));
    for (const [object, state] of saved) this.onChange(Object.assign(object, current.get(addressOf(object)) ?? state));
    this.#unsent.clear();
    this.#undoStack = this.#undoStack
      .map((changes) => changes.filter(([object]) => !saved.has(object)))
      .filter((changes) => changes.length);
    return [...saved.keys()];
  }
}
