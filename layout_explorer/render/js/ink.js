// A canvas over a pane's plot, for its labels and its spotlight.
// Bokeh's Text glyph measures every string on each repaint, which took longer than all else.
import { LABEL_FONT, element } from "./dom.js";

const VEIL_OPACITY = 0.72;
const SMALLEST_HOLE = 26; // pixels

export class Ink {
  constructor() {
    this.canvas = element("canvas", "lx-ink");
    this.context = this.canvas.getContext("2d");
  }

  /** Cover the plot's frame, and clear it. `place` turns data coordinates into pixels. */
  reset([left, top], [width, height], place) {
    const { canvas, context } = this;
    const ratio = window.devicePixelRatio;
    const geometry = String([left, top, width, height, ratio]);
    if (geometry !== this.geometry) {
      Object.assign(canvas.style, {
        left: `${left}px`,
        top: `${top}px`,
        width: `${width}px`,
        height: `${height}px`,
      });
      canvas.width = Math.ceil(width * ratio);
      canvas.height = Math.ceil(height * ratio);
    }
    Object.assign(this, { geometry, width, height, place });
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
  }

  write({ x, y, text, colour }, font) {
    const { context } = this;
    Object.assign(context, {
      font: `${font}px ${LABEL_FONT}`,
      textAlign: "center",
      textBaseline: "middle",
    });
    text.forEach((label, n) => {
      const [left, middle] = this.place(x[n], y[n]);
      const lines = label.split("\n");
      if (colour[n] !== colour[n - 1]) context.fillStyle = colour[n];
      lines.forEach((line, row) =>
        context.fillText(line, left, middle + 0.5 + (row - (lines.length - 1) / 2) * font * 1.12),
      );
    });
  }

  /** Fade all but the `boxes`, which are in data coordinates. Call it before `write`. */
  veil(boxes, colour) {
    const { context } = this;
    Object.assign(context, { fillStyle: colour, globalAlpha: VEIL_OPACITY });
    context.fillRect(0, 0, this.width, this.height);
    context.globalAlpha = 1;
    boxes.left.forEach((_, n) => {
      const [left, top] = this.place(boxes.left[n], boxes.top[n]);
      const [right, bottom] = this.place(boxes.right[n], boxes.bottom[n]);
      const small = boxes.left.length <= 4 && Math.min(right - left, bottom - top) < 5;
      const margin = small ? SMALLEST_HOLE / 2 : 2;
      context.clearRect(
        left - margin,
        top - margin,
        right - left + 2 * margin,
        bottom - top + 2 * margin,
      );
    });
  }
}
