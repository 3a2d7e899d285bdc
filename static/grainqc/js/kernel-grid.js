// A grid of close-ups, with a cursor and a selection.

const TILES_PER_BATCH = 400;

const indexRange = (from, to) =>
  Array.from({ length: Math.abs(to - from) + 1 }, (_, step) => Math.min(from, to) + step);

export class KernelGrid {
  objects = [];
  cursor = 0;
  #tiles = [];
  #selection = new Set();
  #anchor = 0;
  #adding = false; // true after Ctrl-click or Space: the arrow keys then keep the selection

  constructor(element, { drawTile, onSelect }) {
    Object.assign(this, { element, drawTile, onSelect });
  }

  get selected() {
    return [...this.#selection].map((index) => this.objects[index]);
  }

  show(objects) {
    this.objects = objects;
    this.cursor = 0;
    this.#tiles = [];
    this.#selection.clear();
    this.element.replaceChildren();
    this.appendTiles();
  }

  appendTiles() {
    for (const object of this.objects.slice(this.#tiles.length, this.#tiles.length + TILES_PER_BATCH)) {
      const tile = Object.assign(document.createElement("div"), { className: "kernel", role: "option" });
      object.index = this.#tiles.push(tile) - 1;
      tile.id = `kernel-${object.index}`;
      tile.style.background = object.background;
      tile.onclick = (event) => this.selectAt(object.index, event.shiftKey, event.ctrlKey || event.metaKey);
      this.drawTile(tile, object);
      this.element.append(tile);
    }
  }

  redraw(object) {
    if (this.objects[object.index] === object) this.drawTile(this.#tiles[object.index], object);
  }

  select(indices) {
    for (const index of this.#selection) this.#tiles[index].ariaSelected = false;
    this.#selection = new Set(indices);
    for (const index of this.#selection) this.#tileAt(index).ariaSelected = true;
    this.onSelect(this.#selection.size);
  }

  selectAt(index, extend = false, toggle = false) {
    this.#moveCursor(index);
    if (extend) return this.select(indexRange(this.#anchor, this.cursor));
    this.#anchor = this.cursor;
    const others = [...this.#selection].filter((other) => other !== this.cursor);
    if (!toggle) this.select([this.cursor]);
    else if (this.#selection.has(this.cursor) && this.#adding) this.select(others);
    else this.select([...others, this.cursor]);
    this.#adding = toggle;
  }

  // Handles the keys that move and select. Returns whether it was one of them.
  onKey(key, shift, control) {
    const columns = getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const step = {
      arrowleft: -1,
      arrowright: 1,
      arrowup: -columns,
      arrowdown: columns,
      home: -this.cursor,
      end: this.objects.length,
    }[key];
    if (step !== undefined && this.#adding && !shift) this.#moveCursor(this.cursor + step);
    else if (step !== undefined) this.selectAt(this.cursor + step, shift);
    else if (key === " ") this.selectAt(this.cursor, false, true);
    else if (key === "escape") this.selectAt(this.cursor);
    else if (key === "a" && control) this.select(this.objects.keys());
    else return false;
    return true;
  }

  #tileAt(index) {
    while (index >= this.#tiles.length) this.appendTiles();
    return this.#tiles[index];
  }

  #moveCursor(index) {
    this.#tiles[this.cursor].classList.remove("cursor");
    this.cursor = Math.max(0, Math.min(index, this.objects.length - 1));
    const tile = this.#tileAt(this.cursor);
    tile.classList.add("cursor");
    tile.scrollIntoView({ block: "nearest" });
    this.element.setAttribute("aria-activedescendant", tile.id);
  }
}
