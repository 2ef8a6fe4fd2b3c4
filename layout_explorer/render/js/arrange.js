// Choose where the grids go and how large their cells are.
import { clamp, ems } from "./dom.js";

export const SMALLEST_FONT = 9;
export const TICK_FONT = 11;
const LARGEST_FONT = 17;
const GRID_GAP = 22;
const RIGHT_BORDER = 8;
const HEADING_HEIGHT = 44;
const PHONE_WIDTH = 560;
const MOST_LABELLED_ROWS = 48;

export const leftBorder = (grid) => Math.ceil(ems(grid.rows.widest) * TICK_FONT) + 8;

/** The room in ems that the longest label needs: on one line, and on two. */
function labelBoxes(grid) {
  const lines = grid.widestLabel;
  if (!lines) return [];
  const padding = grid.cornered ? 1.3 : 0.6;
  const flat = { width: ems(lines.join(" ")) + padding, height: 1.35, joiner: " " };
  const tall = { width: Math.max(...lines.map(ems)) + padding, height: 2.55, joiner: "\n" };
  return lines.length > 1 ? [flat, tall] : [flat];
}

/** The largest font at which every label fits a cell of this size, and how to join its lines. */
export function labelFit(grid, cellWidth, cellHeight) {
  let best = { font: 0 };
  if (Math.min(cellWidth, cellHeight) < SMALLEST_FONT) return best;
  for (const { width, height, joiner } of labelBoxes(grid)) {
    const font = Math.floor(Math.min(LARGEST_FONT, cellWidth / width, cellHeight / height));
    if (font > best.font) best = { font, joiner };
  }
  return best;
}

/** The windows that a grid is cut into, and how many cells they span together on the page. */
function cut(grid, folded) {
  const [pieces, tall] = [folded ? grid.strips : 1, grid.height > grid.width];
  const [rows, columns] = tall ? [grid.height / pieces, grid.width] : [grid.height, grid.width / pieces];
  const windows = Array.from({ length: pieces }, (_, n) => {
    const [top, left] = tall ? [n * rows, 0] : [0, n * columns];
    return { top, left, bottom: top + rows, right: left + columns };
  });
  const [across, down] = tall ? [pieces, 1] : [1, pieces];
  return { windows, across, rows: rows * down + down - 1, columns: columns * across };
}

function wantedWidth(grid, { rows, columns }, form, width, height) {
  const cellHeight = snapped(Math.min(height / rows, 46), 0.4);
  if (grid.arrows.length) return Math.min(width * 0.5, columns * 90); // room for the arrows to fan out
  const box = cellHeight >= SMALLEST_FONT && labelBoxes(grid).at(form);
  if (box && cellHeight / box.height >= SMALLEST_FONT && columns * box.width * SMALLEST_FONT <= width) {
    return columns * Math.max(cellHeight, box.width * Math.min(LARGEST_FONT, cellHeight / box.height));
  }
  const cellWidth = clamp(cellHeight, columns <= 64 ? 14 : 0, 28);
  return clamp(columns * cellWidth, Math.min(columns * 24, 150), width);
}

// Small cells get a whole number of pixels, or their edges would form false bands.
const snapped = (size, slack = 0) => (size < 1 ? size : size < 8 ? Math.floor(size + slack) : Math.floor(size * 2) / 2);

function sizeRow(grids, folded, form, width, height) {
  const cuts = grids.map((grid) => cut(grid, folded));
  const borders = grids.reduce((sum, grid, n) => sum + cuts[n].across * (leftBorder(grid) + RIGHT_BORDER), 0);
  const room = Math.max(40 * grids.length, width - borders - GRID_GAP * (grids.length - 1) - 2);
  const wanted = grids.map((grid, n) => wantedWidth(grid, cuts[n], form, room, height));
  const scale = Math.min(1, room / wanted.reduce((a, b) => a + b));
  return grids.map((grid, n) => {
    const { rows, columns, windows, across } = cuts[n];
    const cellWidth = snapped((wanted[n] * scale) / columns);
    const twoLines = form && cellWidth >= 22 && grid.widestLabel?.length > 1 ? 32 : 0;
    const tallest = Math.max(Math.min(cellWidth, 46), twoLines, Math.min(20, 160 / rows));
    const cellHeight = snapped(Math.min(height / rows, tallest), 0.4);
    const { font } = labelFit(grid, cellWidth, cellHeight);
    const score = font >= SMALLEST_FONT ? font : Math.log2(Math.min(cellWidth, cellHeight));
    return { windows, across, cellWidth, cellHeight, score };
  });
}

/** Rows of `{number, windows, across, cellWidth, cellHeight}`: the most legible of a few tries. */
function arrange(grids, fixed, width, height) {
  const all = grids.map((_, number) => number);
  const choices = fixed.length ? [fixed] : [[all], all.map((number) => [number])];
  let best = { score: -Infinity };
  for (const rows of choices) {
    for (const folded of [false, true]) {
      for (const form of [0, -1]) {
        const needs = rows.map((row) => Math.max(...row.map((number) => cut(grids[number], folded).rows)));
        const total = rows.length > 1 ? height * 1.25 - HEADING_HEIGHT * (rows.length - 1) : height;
        const sized = rows.map((row, n) => {
          const fair = (total * needs[n] ** 0.75) / needs.reduce((sum, need) => sum + need ** 0.75, 0);
          // A fixed arrangement may scroll rather than shrink its cells out of sight.
          const share = Math.max(60, fair, fixed.length ? Math.min(needs[n] * 13, height / (fixed.length > 2 ? 2 : 1)) : 0);
          const sizes = sizeRow(row.map((number) => grids[number]), folded, form, width, share);
          return sizes.map((size, place) => ({ ...size, number: row[place] }));
        });
        const scores = sized.flat().map((size) => size.score);
        const penalty = 4 * (rows.length - 1) + 1.5 * folded;
        const score = scores.reduce((a, b) => a + b) + Math.min(...scores) - penalty;
        if (score > best.score) best = { score, sized };
      }
    }
  }
  return best.sized;
}

/** A matrix product: B above C and A beside it, in cells of one size. The first grid takes the corner. */
function arrangeProduct(grids, width, height) {
  const [corner, b, a, c] = grids;
  const border = Math.max(leftBorder(corner), leftBorder(a));
  const room = width - border - leftBorder(c) - 2 * RIGHT_BORDER - GRID_GAP - 2;
  const cellWidth = snapped(Math.min((room - 2) / (a.width + c.width), (room - 170) / c.width, 56));
  const cellHeight = snapped(Math.min((height * 1.2) / (b.height + c.height), Math.max(cellWidth, 8), 34), 0.4);
  const sized = (number, size) => ({ number, ...cut(grids[number], false), cellWidth, cellHeight, ...size });
  const side = Math.max(a.width * cellWidth, 170);
  const frame = { frameWidth: side + border + RIGHT_BORDER };
  const fitted = {
    cellWidth: snapped(Math.min(side / corner.width, 56)),
    cellHeight: snapped(Math.min(Math.max(b.height * cellHeight, 120) / corner.height, 24)),
  };
  return [[sized(0, { ...frame, ...fitted }), sized(1)], [sized(2, frame), sized(3)]];
}

/** The rows for a whole scene, or for its `maximised` grid alone. */
export function arrangeScene({ grids, arrangement, product }, maximised, width, windowHeight, roomForControls) {
  const alone = (number, height) => arrange([grids[number]], [], width, height)[0].map((size) => ({ ...size, number }));
  if (maximised !== null) return { rows: [alone(maximised, Math.max(300, windowHeight - 190))], product: false };
  if (width < PHONE_WIDTH) return { rows: grids.map((_, number) => alone(number, 520)), product: false };
  // A large tile is worth a little scrolling: the controls may leave the screen.
  const isLarge = !arrangement.length && grids.some((grid) => grid.height > MOST_LABELLED_ROWS && grid.width > 8);
  const height = clamp(windowHeight - (isLarge ? Math.min(roomForControls, 230) : roomForControls), 300, isLarge ? 1100 : 720);
  return { rows: product ? arrangeProduct(grids, width, height) : arrange(grids, arrangement, width, height), product };
}
