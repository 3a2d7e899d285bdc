// Pans and zooms an SVG by wheel, drag and keys.

export class Zoom {
  constructor(svg, [width, height]) {
    Object.assign(this, { svg, fullView: [0, 0, width, height] });
    this.show(this.fullView);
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
    this.box = box;
    this.svg.setAttribute("viewBox", box.join(" "));
  }

  pointAt({ clientX, clientY }) {
    return new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
  }

  pan(dx, dy) {
    const [x, y, width, height] = this.box;
    this.show([x + dx, y + dy, width, height]);
  }

  // Zooms by `factor`, keeping the point `around` in place. A factor of 0 shows the whole picture.
  by(factor, around) {
    const [x, y, width, height] = this.box;
    const fixed = around ?? { x: x + width / 2, y: y + height / 2 };
    if (!factor || width / factor >= this.fullView[2]) return this.show(this.fullView);
    if (width / factor < 30) return;
    this.show([fixed.x - (fixed.x - x) / factor, fixed.y - (fixed.y - y) / factor, width / factor, height / factor]);
  }

  focusOn(shape) {
    const { x, y, width, height } = shape.getBBox();
    const viewWidth = Math.min(6 * Math.max(width, height), this.fullView[2]);
    const viewHeight = (viewWidth * this.fullView[3]) / this.fullView[2];
    this.show([x + (width - viewWidth) / 2, y + (height - viewHeight) / 2, viewWidth, viewHeight]);
  }
}
