// Glyph data for the visible window of a grid. A window is in cells: {top, left, bottom, right}.
import { SMALLEST_FONT, TICK_FONT, labelFit } from "./fit.js";
import { tickText } from "./cells.js";
import { ems } from "./dom.js";

const HEAVY = "#1b1f2a";
const NO_RIM = "#0000";
const FADED_INK = "#858585"; // for a cell that the page shows through
export const DETAIL_PIXELS = 7; // below this, lines and shapes would hide the colours

/** #rrggbb or #rrggbbaa, as an image holds it: red in the lowest byte. */
function pixelOf(code) {
  const value = parseInt(code.slice(1).padEnd(8, "f"), 16);
  return (
    ((value >>> 24) | ((value >>> 8) & 0xff00) | ((value & 0xff00) << 8) | (value << 24)) >>> 0
  );
}

/** Each cell's pixel. The entries go last to first, so that a cell keeps the colour of its first. */
function cellPixels(grid, scene) {
  const palette = Int32Array.from(grid.palette, pixelOf);
  const colours = grid.table.column(grid.fillKey);
  const { cellOf, marks } = grid;
  const pixels = grid.arena.take(grid.height * grid.width).fill(pixelOf(scene.emptyColour));
  for (let cell = 0; marks && cell < marks.length; cell++) {
    if (marks[cell] & scene.bits.void) pixels[cell] = 0;
  }
  scatter(pixels, cellOf, colours, palette);
  return pixels;
}

// The two loops over every cell stand alone, where the browser compiles them once and keeps them.
function scatter(pixels, cellOf, colours, palette) {
  const size = palette.length;
  for (let entry = cellOf.length - 1; entry >= 0; entry--) {
    const colour = colours[entry];
    if (cellOf[entry] >= 0)
      pixels[cellOf[entry]] =
        palette[colour >= 0 && colour < size ? colour : ((colour % size) + size) % size];
  }
}

/** The mean of `rows` by `columns` pixels from `start`, each weighted by its opacity. */
function meanPixel(pixels, start, pitch, rows, columns) {
  let red = 0,
    green = 0,
    blue = 0,
    alpha = 0;
  for (let first = start; first < start + rows * pitch; first += pitch) {
    for (let cell = first; cell < first + columns; cell++) {
      const colour = pixels[cell];
      const weight = colour >>> 24;
      red += (colour & 255) * weight;
      green += ((colour >>> 8) & 255) * weight;
      blue += ((colour >>> 16) & 255) * weight;
      alpha += weight;
    }
  }
  return (
    (red / alpha) |
    ((green / alpha) << 8) |
    ((blue / alpha) << 16) |
    ((alpha / (rows * columns)) << 24)
  );
}

function allMarks(marks, start, pitch, rows, columns) {
  let seen = 0;
  for (let first = start; first < start + rows * pitch; first += pitch) {
    for (let cell = first; cell < first + columns; cell++) seen |= marks[cell];
  }
  return seen;
}

function* visibleCells(grid, { top, left, bottom, right }) {
  for (let row = top; row < bottom; row++) {
    for (let column = left; column < right; column++)
      yield [row, column, row * grid.width + column];
  }
}

function columnsOf(...names) {
  const data = Object.fromEntries(names.map((name) => [name, []]));
  return [data, (...values) => names.forEach((name, n) => data[name].push(values[n]))];
}

/**
 * Pixels, each the mean of the cells that it covers: picking one cell would draw false stripes.
 * Where cells are too small for shapes, one fault colours its whole pixel.
 */
export function raster(grid, scene, { top, left, bottom, right }, [cellWidth, cellHeight]) {
  const [across, down] = [cellWidth, cellHeight].map((size) =>
    Math.max(1, Math.ceil(0.999 / size)),
  );
  const width = Math.ceil((right - left) / across);
  const height = Math.ceil((bottom - top) / down);
  const colours = (grid.pixels ??= cellPixels(grid, scene));
  const small = Math.min(cellWidth, cellHeight) < DETAIL_PIXELS;
  const floods = scene.styles.filter((style) => small && style.floods);
  const floodBits = floods.reduce((bits, style) => bits | style.bit, 0);
  const floodPixels = floods.map((style) => pixelOf(style.colour));
  const { marks, width: pitch } = grid;
  const pixels = new Uint32Array(width * height);
  for (let y = 0; y < height; y++) {
    const rows = Math.min(down, bottom - top - y * down);
    for (let x = 0; x < width; x++) {
      const columns = Math.min(across, right - left - x * across);
      const start = (top + y * down) * pitch + left + x * across;
      const seen = marks && floodBits ? allMarks(marks, start, pitch, rows, columns) : 0;
      // Bokeh draws an image's first row at its lowest y, which on our downward axis is the top.
      pixels[y * width + x] =
        seen & floodBits
          ? floodPixels[floods.findLastIndex((style) => seen & style.bit)]
          : meanPixel(colours, start, pitch, rows, columns);
    }
  }
  return { pixels, width, height, x: left, y: top, dw: width * across, dh: height * down };
}

export function lines(grid, window, [cellWidth, cellHeight], theme) {
  const [data, add] = columnsOf("x0", "y0", "x1", "y1", "colour", "width");
  const { top, left, bottom, right } = window;
  const detailed = Math.min(cellWidth, cellHeight) >= DETAIL_PIXELS;
  const rule = (period, colour, width) => {
    const [down, across] = [grid.rows, grid.columns].map(period);
    for (let y = top + 1; y < bottom && down.every * cellHeight >= DETAIL_PIXELS; y++) {
      if ((y + down.phase) % down.every === 0) add(left, y, right, y, colour, width);
    }
    for (let x = left + 1; x < right && across.every * cellWidth >= DETAIL_PIXELS; x++) {
      if ((x + across.phase) % across.every === 0) add(x, top, x, bottom, colour, width);
    }
  };
  if (detailed)
    rule(
      () => ({ every: 1, phase: 0 }),
      theme.rule,
      Math.min(cellWidth, cellHeight) < 14 ? 0.5 : 1,
    );
  const strokes = (width) =>
    theme.rim === NO_RIM
      ? [[HEAVY, width]]
      : [
          [theme.rim, width + 1.5],
          [HEAVY, width],
        ];
  for (const stroke of strokes(detailed ? 2.5 : 1.5))
    rule((axis) => ({ every: axis.heavy_every, phase: axis.start }), ...stroke);
  if (grid.boundary && Math.min(cellWidth, cellHeight) >= 2) {
    const groups = grid.table.column(grid.boundary);
    const differ = (a, b) =>
      grid.count(a) && grid.count(b) && groups[grid.first[a]] !== groups[grid.first[b]];
    const edges = [];
    for (const [row, column, cell] of visibleCells(grid, window)) {
      if (column > left && differ(cell, cell - 1)) edges.push([column, row, column, row + 1]);
      if (row > top && differ(cell, cell - grid.width)) edges.push([column, row, column + 1, row]);
    }
    const sparse = edges.length * 6 < (bottom - top) * (right - left);
    for (const stroke of detailed || sparse ? strokes(detailed ? 2.5 : 1) : []) {
      for (const edge of edges) add(...edge, ...stroke);
    }
  }
  rule((axis) => ({ every: axis.gutter_every, phase: 0 }), theme.page, detailed ? 7 : 3);
  for (const [x0, y0, x1, y1] of grid.arrows) {
    const dx = (x0 - x1) * cellWidth;
    const dy = (y0 - y1) * cellHeight;
    // Stopping short keeps the heads of arrows that meet apart.
    const x = x1 + (x0 - x1) * 0.08;
    const y = y1 + (y0 - y1) * 0.08;
    add(x0, y0, x, y, theme.text, 1.3);
    for (const angle of [-0.35, 0.35].map((turn) => Math.atan2(dy, dx) + turn)) {
      add(
        x,
        y,
        x + (9 * Math.cos(angle)) / cellWidth,
        y + (9 * Math.sin(angle)) / cellHeight,
        theme.text,
        1.3,
      );
    }
  }
  return data;
}

export function marks(grid, scene, window, [cellWidth, cellHeight]) {
  const [shapes, addShape] = columnsOf("xs", "ys", "colour");
  const [outlines, addOutline] = columnsOf("left", "right", "top", "bottom", "colour");
  const side = Math.min(cellWidth, cellHeight, 34);
  if (side < DETAIL_PIXELS) return { shapes, outlines };
  const insetX = 1.5 / cellWidth;
  const insetY = 1.5 / cellHeight;
  for (const [row, column, cell] of visibleCells(grid, window)) {
    const bits = grid.marksAt(cell);
    for (const { bit, shape, anchor, outline, colour } of bits ? scene.styles : []) {
      if (!(bits & bit)) continue;
      if (outline)
        addOutline(column + insetX, column + 1 - insetX, row + insetY, row + 1 - insetY, colour);
      if (shape.length) {
        const xs = shape.map(([x]) => column + anchor[0] + (x * side) / cellWidth);
        addShape(
          xs,
          shape.map(([, y]) => row + anchor[1] + (y * side) / cellHeight),
          colour,
        );
      }
    }
  }
  return { shapes, outlines };
}

export function labels(grid, window, cellSize, theme) {
  const [data, add] = columnsOf("x", "y", "text", "colour");
  const { font, joiner } = labelFit(grid, ...cellSize);
  if (font < SMALLEST_FONT) return { data, font: 0 };
  for (const [row, column, cell] of visibleCells(grid, window)) {
    if (grid.count(cell))
      add(
        column + 0.5,
        row + 0.5,
        grid.labelLines(cell).join(joiner),
        grid.ink(cell).replace(FADED_INK, theme.muted),
      );
  }
  return { data, font };
}

/** Cell centres to tick texts, thinned by powers of two until neighbours are clear. */
export function ticks(axis, start, end, cellSize, horizontal) {
  const needed = horizontal ? ems(axis.widest) * TICK_FONT + 5 : TICK_FONT + 1;
  let every = 1;
  while (every * cellSize < needed * (every > 1 ? 1.6 : 1)) every *= 2;
  const found = new Map();
  for (
    let at = Math.max(0, Math.ceil((start - 0.5) / every)) * every;
    at + 0.5 <= Math.min(end, axis.size);
    at += every
  ) {
    found.set(at + 0.5, tickText(axis, at));
  }
  return found;
}
