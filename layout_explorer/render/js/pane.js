// One Bokeh plot, showing a grid or one strip of it. Data coordinates are in cells, y downwards.
import { embedPlot, frameOrigin, imageOf, resize } from "./bokeh.js";
import { LABEL_FONT, clamp, element } from "./dom.js";
import { RIGHT_BORDER, TICK_FONT, leftBorder } from "./fit.js";
import { Ink } from "./ink.js";
import { labels, lines, marks, raster, ticks } from "./paint.js";
import { RULER_ROOM, drawRulers } from "./rulers.js";

const LARGEST_CELL = 90;
const MOST_LIT = 20000;
const TOP_BORDER = 18;
const topBorder = (grid) => TOP_BORDER + RULER_ROOM * grid.columns.levels.length;
const ALWAYS_DRAWN = 2; // layers; the others are slow to set up, and join the plot when first used

export class Pane {
  constructor(Bokeh) {
    this.Bokeh = Bokeh;
    this.ink = new Ink();
    this.margins = new Ink();
    this.element = element("div", "lx-pane", this.ink.canvas, this.margins.canvas);
    for (const type of ["pointerdown", "pointermove", "pointerup", "pointerleave", "wheel"]) {
      // Captured, so that Bokeh's own gestures never see the wheel. Only our own leaving counts.
      this.element.addEventListener(type, (event) => this.owner?.hear(this, event), {
        capture: type !== "pointerleave",
        passive: false,
      });
    }
    this.sources = {};
    const make = (name, attributes) => new Bokeh.Models[name](attributes);
    const layer = (name, glyph, fields, fixed = {}, level = "glyph") => {
      const data = Object.fromEntries(Object.values(fields).map((field) => [field, []]));
      const bound = Object.fromEntries(
        Object.entries(fields).map(([key, field]) => [key, { field }]),
      );
      const source = (this.sources[name] = make("ColumnDataSource", { data }));
      return make("GlyphRenderer", {
        data_source: source,
        glyph: make(glyph, { ...bound, ...fixed }),
        level,
      });
    };
    const same = (...names) => Object.fromEntries(names.map((name) => [name, name]));
    const box = same("left", "right", "top", "bottom");
    const pointer = { ...same("x", "y", "marker", "angle", "size") };
    // Overlay glyphs repaint alone, which keeps hovering quick.
    this.layers = [
      layer("image", "ImageRGBA", same("image", "x", "y", "dw", "dh")),
      layer("lines", "Segment", {
        ...same("x0", "y0", "x1", "y1"),
        line_color: "colour",
        line_width: "width",
      }),
      layer(
        "outlines",
        "Quad",
        { ...box, line_color: "colour" },
        { fill_color: null, line_width: 2 },
      ),
      layer(
        "shapes",
        "Patches",
        { ...same("xs", "ys"), fill_color: "colour" },
        { line_color: null },
      ),
      layer(
        "faint",
        "Quad",
        { ...box, fill_alpha: "alpha" },
        { fill_color: "#000", line_color: "#000", line_alpha: 0.55 },
        "overlay",
      ),
      layer(
        "halo",
        "Quad",
        box,
        { fill_color: null, line_color: "#fff", line_width: 5 },
        "overlay",
      ),
      layer(
        "strong",
        "Quad",
        { ...box, line_color: "colour" },
        { fill_color: null, line_width: 2.5 },
        "overlay",
      ),
      layer(
        "pointerHalos",
        "Scatter",
        pointer,
        { fill_color: null, line_color: "#fff", line_width: 6 },
        "overlay",
      ),
      layer(
        "pointers",
        "Scatter",
        { ...pointer, fill_alpha: "alpha", fill_color: "colour", line_color: "colour" },
        { line_width: 2.5 },
        "overlay",
      ),
    ];
    this.axes = [0, 1].map(() =>
      make("LinearAxis", {
        ticker: make("FixedTicker", { ticks: [] }),
        formatter: make("BasicTickFormatter", {}),
        axis_line_color: null,
        major_tick_line_color: null,
        major_tick_in: 0,
        major_tick_out: 0,
        major_label_standoff: 4,
        major_label_text_font_size: `${TICK_FONT}px`,
        major_label_text_font: LABEL_FONT,
      }),
    );
    this.plot = make("Plot", {
      x_range: make("Range1d", { start: 0, end: 1 }),
      y_range: make("Range1d", { start: 1, end: 0 }),
      renderers: this.layers.slice(0, ALWAYS_DRAWN),
      above: [this.axes[0]],
      left: [this.axes[1]],
      title: null,
      toolbar_location: null,
      background_fill_color: null,
      border_fill_color: null,
      outline_line_color: null,
      min_border: 0,
      min_border_top: TOP_BORDER,
      min_border_right: RIGHT_BORDER,
      min_border_bottom: 3,
      frame_width: 10,
      frame_height: 10,
      context_menu: null,
    });
  }

  mount() {
    this.mounted ??= embedPlot(this.Bokeh, this.plot, this.element).then(
      (view) => (this.view = view),
    );
    return this.mounted;
  }

  /** A pane for `owner`. BokehJS never quite frees a plot, so the page keeps its spare ones. */
  static take(Bokeh, owner) {
    const pane = (Bokeh.layoutExplorerSpares ??= []).pop() ?? new Pane(Bokeh);
    pane.owner = owner;
    return pane;
  }

  /** Make spare panes ahead of need, while the kernel is still at work. */
  static prepare(Bokeh, count) {
    const spares = (Bokeh.layoutExplorerSpares ??= []);
    while (spares.length < count) spares.push(new Pane(Bokeh));
    spares.forEach((pane) => pane.mount());
  }

  /** Give a layer new data. An empty one that stays empty would cost a repaint for nothing. */
  fill(name, data) {
    const source = this.sources[name];
    if (!source.get_length() && !Object.values(data)[0].length) return;
    source.data = data;
    const { renderers } = this.plot;
    if (renderers.some((layer) => layer.data_source === source)) return;
    this.plot.renderers = this.layers.filter(
      (layer) => layer.data_source === source || renderers.includes(layer),
    );
  }

  release() {
    this.element.remove();
    this.owner = this.scene = this.grid = this.whole = this.grab = this.spotlight = null;
    this.Bokeh.layoutExplorerSpares.push(this);
  }

  /** Show the window `whole` of a grid. A zoom survives if the grid keeps its size. */
  show(scene, number, whole, { cellWidth, cellHeight }, theme) {
    const grid = scene.grids[number];
    if (JSON.stringify(whole) !== JSON.stringify(this.whole)) this.range = whole;
    Object.assign(this, { scene, number, grid, whole, theme });
    this.size = [
      cellWidth * (whole.right - whole.left),
      cellHeight * (whole.bottom - whole.top),
    ].map((side) => Math.max(2, Math.round(side)));
    resize(this.view, {
      frame_width: this.size[0],
      frame_height: this.size[1],
      min_border_left: leftBorder(grid),
      min_border_top: topBorder(grid),
    });
    this.draw();
  }

  get cellSize() {
    const { top, left, bottom, right } = this.range;
    return [this.size[0] / (right - left), this.size[1] / (bottom - top)];
  }

  get zoomed() {
    return Object.keys(this.whole).some((side) => this.range[side] !== this.whole[side]);
  }

  draw() {
    const { grid, scene, range, cellSize, sources } = this;
    const window = {
      top: Math.floor(range.top),
      left: Math.floor(range.left),
      bottom: Math.min(grid.height, Math.ceil(range.bottom)),
      right: Math.min(grid.width, Math.ceil(range.right)),
    };
    this.plot.x_range.setv({ start: range.left, end: range.right });
    this.plot.y_range.setv({ start: range.bottom, end: range.top });
    const { pixels, width, height, x, y, dw, dh } = raster(grid, scene, window, cellSize);
    sources.image.data = {
      image: [imageOf(this.Bokeh, pixels, height, width)],
      x: [x],
      y: [y],
      dw: [dw],
      dh: [dh],
    };
    this.fill("lines", lines(grid, window, cellSize, this.theme));
    const { shapes, outlines } = marks(grid, scene, window, cellSize);
    this.fill("shapes", shapes);
    this.fill("outlines", outlines);
    this.labels = labels(grid, window, cellSize, this.theme);
    this.labelled = this.labels.font > 0 || (!grid.label && Math.min(...cellSize) > 10);
    this.drawInk();
    const found = [
      ticks(grid.columns, range.left, range.right, cellSize[0], true),
      ticks(grid.rows, range.top, range.bottom, cellSize[1], false),
    ];
    const ticking = JSON.stringify([found.map((texts) => [...texts]), this.theme.muted]);
    if (ticking === this.ticking) return; // new ticks make Bokeh lay the plot out again
    this.ticking = ticking;
    this.axes.forEach((axis, n) => {
      axis.ticker.ticks = [...found[n].keys()];
      // Bokeh builds major_label_overrides later, one by one, so a plot could show the old ones.
      axis.formatter.doFormat = (places) => places.map((at) => found[n].get(at) ?? "");
      axis.formatter.change.emit();
      axis.major_label_text_color = this.theme.muted;
    });
  }

  drawInk() {
    const { range, ink } = this;
    const [cellWidth, cellHeight] = this.cellSize;
    const place = (x, y) => [(x - range.left) * cellWidth, (y - range.top) * cellHeight];
    const corner = [leftBorder(this.grid), topBorder(this.grid)];
    ink.reset(corner, this.size, place);
    const isNested = this.grid.rows.levels.length + this.grid.columns.levels.length > 0;
    this.margins.reset([0, 0], isNested ? corner.map((edge, n) => edge + this.size[n]) : [0, 0]);
    if (isNested)
      drawRulers(this.margins.context, this.grid, range, this.cellSize, corner, this.theme.muted);
    if (this.spotlight) ink.veil(this.spotlight, this.theme.page);
    ink.write(this.labels.data, this.labels.font);
  }

  /** Outline cells. `layers` are `{strong, faint, colour, spotlit, isFocus}`. A tiny or hidden cell is pointed to. */
  light(layers) {
    const { range, grid } = this;
    const [cellWidth, cellHeight] = this.cellSize;
    const tiny = Math.min(cellWidth, cellHeight) < 5;
    const boxes = () => ({ left: [], right: [], top: [], bottom: [], colour: [], alpha: [] });
    const data = { strong: boxes(), faint: boxes() };
    const pointers = { x: [], y: [], marker: [], angle: [], size: [], alpha: [], colour: [] };
    const point = (...values) =>
      Object.values(pointers).forEach((column, n) => column.push(values[n]));
    for (const layer of layers) {
      if (layer.isFocus && tiny && layer.strong.size > 4) continue; // outlines would cover what is isolated
      for (const kind of ["strong", "faint"]) {
        if (kind === "faint" && layer.faint.size > MOST_LIT) continue;
        for (const cell of layer[kind]) {
          const row = Math.floor(cell / grid.width);
          const column = cell % grid.width;
          if (!this.holds(row, column) || (kind === "faint" && layer.strong.has(cell))) continue;
          // Overlay glyphs are not clipped to the frame.
          const box = {
            left: Math.max(column, range.left),
            right: Math.min(column + 1, range.right),
            top: Math.max(row, range.top),
            bottom: Math.min(row + 1, range.bottom),
            colour: layer.colour,
            alpha: 0.13,
          };
          const visible = box.left < box.right && box.top < box.bottom;
          if (visible) for (const name in box) data[kind][name].push(box[name]);
          if (kind === "faint" || pointers.x.length >= 16) continue;
          const x = column + 0.5;
          const y = row + 0.5;
          if (visible && tiny && layer.strong.size <= 4)
            point(x, y, "circle", 0, 20, 0, layer.colour);
          if (!visible) {
            const edgeX = clamp(x, range.left + 9 / cellWidth, range.right - 9 / cellWidth);
            const edgeY = clamp(y, range.top + 9 / cellHeight, range.bottom - 9 / cellHeight);
            point(
              edgeX,
              edgeY,
              "triangle_pin",
              Math.atan2((edgeX - x) * cellWidth, (edgeY - y) * cellHeight),
              14,
              1,
              layer.colour,
            );
          }
        }
      }
    }
    this.fill("faint", data.faint);
    this.fill("halo", tiny && data.strong.left.length > 1024 ? boxes() : { ...data.strong });
    this.fill("strong", data.strong);
    this.fill("pointerHalos", { ...pointers });
    this.fill("pointers", pointers);
    const spotlight = layers.some((layer) => layer.spotlit) ? data.strong : null;
    if (spotlight || this.spotlight) {
      this.spotlight = spotlight;
      this.drawInk();
    }
  }

  /** Data coordinates of a pointer event. */
  pointAt(event) {
    const [left, top] = frameOrigin(this.view);
    const [cellWidth, cellHeight] = this.cellSize;
    return [
      this.range.left + (event.clientX - left) / cellWidth,
      this.range.top + (event.clientY - top) / cellHeight,
    ];
  }

  cellAt(event) {
    const [x, y] = this.pointAt(event);
    const { top, left, bottom, right } = this.range;
    if (x < left || x >= right || y < top || y >= Math.min(bottom, this.grid.height)) return null;
    const cell = Math.floor(y) * this.grid.width + Math.floor(x);
    return this.grid.marksAt(cell) & this.scene.bits.void ? null : cell;
  }

  /** Page coordinates of a cell's centre. */
  centreOf(row, column) {
    const [left, top] = frameOrigin(this.view);
    const [cellWidth, cellHeight] = this.cellSize;
    return [
      left + (column + 0.5 - this.range.left) * cellWidth,
      top + (row + 0.5 - this.range.top) * cellHeight,
    ];
  }

  moveTo(
    left,
    top,
    width = this.range.right - this.range.left,
    height = this.range.bottom - this.range.top,
  ) {
    const { whole } = this;
    left = clamp(left, whole.left, whole.right - width);
    top = clamp(top, whole.top, whole.bottom - height);
    this.range = { top, left, bottom: top + height, right: left + width };
    this.draw();
  }

  zoom(
    factor,
    [x, y] = [(this.range.left + this.range.right) / 2, (this.range.top + this.range.bottom) / 2],
  ) {
    const { range, whole } = this;
    const oldWidth = range.right - range.left;
    const oldHeight = range.bottom - range.top;
    const limited = (span, most, pixels) =>
      Math.min(most, Math.max(span / factor, pixels / LARGEST_CELL, 1));
    const width = limited(oldWidth, whole.right - whole.left, this.size[0]);
    const height = limited(oldHeight, whole.bottom - whole.top, this.size[1] * 2);
    this.moveTo(
      x - ((x - range.left) * width) / oldWidth,
      y - ((y - range.top) * height) / oldHeight,
      width,
      height,
    );
  }

  holds(row, column) {
    const { top, left, bottom, right } = this.whole;
    return row >= top && row < bottom && column >= left && column < right;
  }

  reveal(row, column) {
    const { top, left, bottom, right } = this.range;
    if (row >= top && row + 1 <= bottom && column >= left && column + 1 <= right) return;
    this.moveTo(column + 0.5 - (right - left) / 2, row + 0.5 - (bottom - top) / 2);
  }
}
