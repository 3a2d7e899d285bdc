// The viewer's tools. Each turns a drag or two taps into a change to the capture: a region, or an edit of the outlines.

const MIN_STEP_SCREEN_PX = 6; // between the stored points of a stroke

export class OutlineTools {
  #stroke = [];
  #firstTap = null;
  #draft = null;

  // `save` takes the capture's changed fields. `addShape` draws an SVG element.
  constructor(svg, { size, edits }, save, addShape) {
    Object.assign(this, { svg, size, edits, save, addShape, tool: "" });
    this.buttons = [...document.querySelectorAll("[data-tool]")];
    for (const button of this.buttons)
      button.onclick = () => this.choose(this.tool === button.dataset.tool ? "" : button.dataset.tool);
    addEventListener("keydown", ({ key }) => key === "Escape" && this.choose(""));
  }

  choose(tool) {
    const chosen = this.buttons.find((button) => button.dataset.tool === tool);
    this.tool = chosen ? tool : "";
    this.cancel();
    this.#firstTap = null;
    for (const button of this.buttons) button.ariaPressed = button === chosen;
    this.svg.classList.toggle("drawing", this.draws);
    const hint = document.getElementById("tool-hint");
    if (hint) hint.textContent = chosen?.dataset.hint ?? "";
  }

  // Whether a drag draws. Otherwise it pans.
  get draws() {
    return ["region", "split", "add"].includes(this.tool);
  }

  extend(point) {
    const [pixel, last] = [this.#pixelAt(point), this.#stroke.at(-1)];
    const step = last ? Math.hypot(pixel[0] - last[0], pixel[1] - last[1]) * this.svg.getScreenCTM().a : Infinity;
    if (step >= MIN_STEP_SCREEN_PX) this.#stroke.push(pixel);
    this.#draft?.remove();
    this.#draft = this.tool === "region" ? this.drawRegion(this.#boxTo(pixel)) : this.drawEdit(this.#edit());
  }

  finish(point) {
    const pixel = this.#pixelAt(point);
    if (this.tool === "region") {
      this.save({ region: this.#boxTo(pixel) });
      return this.choose("");
    }
    this.#stroke.push(pixel);
    if (this.tool === "split" || this.#stroke.length > 2) this.save({ edits: [...this.edits, this.#edit()] });
    this.#stroke = [];
  }

  cancel() {
    this.#stroke = [];
    this.#draft?.remove();
  }

  // The second of two taps joins their objects. Tapping the first again lets go of it.
  tap(object, point) {
    if (this.tool !== "join") return;
    const first = this.#firstTap;
    this.cancel();
    this.#firstTap = first ? null : { object, pixel: this.#pixelAt(point) };
    if (first?.object === object) return;
    const points = [(first ?? this.#firstTap).pixel, this.#pixelAt(point)];
    this.#draft = this.drawEdit({ kind: "join", points });
    if (first) this.save({ edits: [...this.edits, { kind: "join", points }] });
  }

  undo(index) {
    this.save({ edits: this.edits.filter((_, other) => other !== index) });
  }

  drawEdit({ kind, points }) {
    return this.addShape("path", { d: `M${points.join(" ")}${kind === "add" ? "Z" : ""}`, class: `edit ${kind}` });
  }

  drawRegion([x, y, width, height]) {
    return this.addShape("rect", { x, y, width, height });
  }

  #edit() {
    return { kind: this.tool, points: this.#stroke };
  }

  #pixelAt({ x, y }) {
    return [x, y].map((value, axis) => Math.round(Math.max(0, Math.min(value, this.size[axis]))));
  }

  #boxTo([x, y]) {
    const [startX, startY] = this.#stroke[0];
    return [Math.min(x, startX), Math.min(y, startY), Math.abs(x - startX), Math.abs(y - startY)];
  }
}
