// Pans and zooms an SVG by wheel, drag and keys.

export class Zoom {
  constructor(svg, [width, height]) {
    Object.assign(this, { svg, whole: [0, 0, width, height] });
    this.show(this.whole);
    svg.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.by(Math.exp(-event.deltaY / 400), this.pointAt(event));
    });
    svg.addEventListener("keydown", (event) => {
      const [x, y] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
      if (x === undefined) return;
      event.preventDefault();
      this.pan((x * this.box[2]) / 8, (y * this.box[3]) / 8);
    });
  }

  show(box) {
    this.svg.setAttribute("viewBox", (this.box = box).join(" "));
  }

  pointAt({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  pan(dx, dy) {
    const [x, y, width, height] = this.box;
    this.show([x + dx, y + dy, width, height]);
  }

  by(factor, around) {
    const [x, y, width, height] = this.box;
    const fixed = around ?? { x: x + width / 2, y: y + height / 2 };
    if (!factor || width / factor >= this.whole[2]) return this.show(this.whole);
    if (width / factor < 30) return;
    this.show([fixed.x - (fixed.x - x) / factor, fixed.y - (fixed.y - y) / factor, width / factor, height / factor]);
  }

  visit(shape) {
    const { x, y, width, height } = shape.getBBox();
    const span = Math.min(6 * Math.max(width, height), this.whole[2]);
    const tall = (span * this.whole[3]) / this.whole[2];
    this.show([x + (width - span) / 2, y + (height - tall) / 2, span, tall]);
  }
}
