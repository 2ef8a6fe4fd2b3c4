// How large the cells of a row of grids are, and which font their labels get. Sizes are in pixels.
import { clamp, ems, sum } from "./dom.js";
import { RULER_ROOM } from "./rulers.js";

export const SMALLEST_FONT = 9;
export const TICK_FONT = 11;
const LARGEST_FONT = 17;
export const GRID_GAP = 22;
export const RIGHT_BORDER = 8;
export const ROUNDING_SLACK = 2;
const TICK_PADDING = 8;
const NARROWEST_GRID = 40;

// Room round a label, in ems. A cell with a mark in its corner needs more.
const LABEL_PADDING = 0.6;
const CORNERED_LABEL_PADDING = 1.3;
const ONE_LINE_HEIGHT = 1.35;
const TWO_LINE_HEIGHT = 2.55;

const TALLEST_CELL = 46;
const SMALL_CELL = 8;
const TWO_LINE_CELL = { width: 22, height: 32 };
const FLAT_GRID = { cellHeight: 20, height: 160 }; // a grid of few rows may have tall cells
const ARROW_COLUMN_WIDTH = 90; // room for arrows to fan out
const UNLABELLED = { narrowestCell: 14, widestCell: 28, mostColumnsKeptWide: 64 };
const THIN_GRID = { cellWidth: 24, width: 150 }; // a grid of few columns stays wide enough to see

export const leftBorder = (grid) =>
  Math.ceil(ems(grid.rows.widest) * TICK_FONT) +
  TICK_PADDING +
  RULER_ROOM * grid.rows.levels.length;

/** The room in ems that the longest label needs: on one line, and on two. */
function labelBoxes(grid) {
  const lines = grid.widestLabel;
  if (!lines) return [];
  const padding = grid.cornered ? CORNERED_LABEL_PADDING : LABEL_PADDING;
  const flat = { width: ems(lines.join(" ")) + padding, height: ONE_LINE_HEIGHT, joiner: " " };
  const tall = {
    width: Math.max(...lines.map(ems)) + padding,
    height: TWO_LINE_HEIGHT,
    joiner: "\n",
  };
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

/** Small cells get a whole number of pixels, or their edges would form false bands. */
export function snapped(size) {
  if (size < 1) return size;
  if (size < SMALL_CELL) return Math.floor(size);
  return Math.floor(size * 2) / 2;
}

/**
 * The windows that a grid is cut into, and how many cells they span together on the page.
 * Folded into 4 strips, a grid of 128 rows by 2 columns stands as 32 rows by 8, in 4 windows across.
 */
export function cut(grid, folded) {
  const strips = folded ? grid.strips : 1;
  const numbers = Array.from({ length: strips }, (_, number) => number);
  if (grid.height > grid.width) {
    const rows = grid.height / strips;
    const windows = numbers.map((n) => ({
      top: n * rows,
      left: 0,
      bottom: n * rows + rows,
      right: grid.width,
    }));
    return { windows, across: strips, rows, columns: grid.width * strips };
  }
  const columns = grid.width / strips;
  const windows = numbers.map((n) => ({
    top: 0,
    left: n * columns,
    bottom: grid.height,
    right: n * columns + columns,
  }));
  const gaps = strips - 1; // each about a row high
  return { windows, across: 1, rows: grid.height * strips + gaps, columns };
}

function wantedWidth(grid, { rows, columns }, twoLines, width, height) {
  if (grid.arrows.length) return Math.min(width / 2, columns * ARROW_COLUMN_WIDTH);
  const cellHeight = snapped(Math.min(height / rows, TALLEST_CELL));
  const box = cellHeight >= SMALLEST_FONT && labelBoxes(grid).at(twoLines ? -1 : 0);
  if (box) {
    const font = Math.min(LARGEST_FONT, cellHeight / box.height);
    const fitsAcross = columns * box.width * SMALLEST_FONT <= width;
    if (font >= SMALLEST_FONT && fitsAcross)
      return columns * Math.max(cellHeight, box.width * font);
  }
  const narrowest = columns <= UNLABELLED.mostColumnsKeptWide ? UNLABELLED.narrowestCell : 0;
  const cellWidth = clamp(cellHeight, narrowest, UNLABELLED.widestCell);
  const least = Math.min(columns * THIN_GRID.cellWidth, THIN_GRID.width);
  return clamp(columns * cellWidth, least, width);
}

/** Cells are square at most, unless two lines of label or a flat grid ask for more height. */
function tallestCell(grid, rows, cellWidth, twoLines) {
  const square = Math.min(cellWidth, TALLEST_CELL);
  const forFlatGrid = Math.min(FLAT_GRID.cellHeight, FLAT_GRID.height / rows);
  const showsTwoLines =
    twoLines && cellWidth >= TWO_LINE_CELL.width && grid.widestLabel?.length > 1;
  return Math.max(square, forFlatGrid, showsTwoLines ? TWO_LINE_CELL.height : 0);
}

/** The label's font; or, with no room for a label, a lower number that still grows with the cell. */
function legibility(grid, cellWidth, cellHeight) {
  const { font } = labelFit(grid, cellWidth, cellHeight);
  return font >= SMALLEST_FONT ? font : Math.log2(Math.min(cellWidth, cellHeight));
}

/** Grids side by side. If they want more width than there is, all shrink in proportion. */
export function sizeRow(grids, { folded, twoLines }, width, height) {
  const cuts = grids.map((grid) => cut(grid, folded));
  const borders = sum(grids.map((grid, n) => cuts[n].across * (leftBorder(grid) + RIGHT_BORDER)));
  const gaps = GRID_GAP * (grids.length - 1);
  const room = Math.max(NARROWEST_GRID * grids.length, width - borders - gaps - ROUNDING_SLACK);
  const wanted = grids.map((grid, n) => wantedWidth(grid, cuts[n], twoLines, room, height));
  const scale = Math.min(1, room / sum(wanted));
  return grids.map((grid, n) => {
    const { rows, columns, windows, across } = cuts[n];
    const cellWidth = snapped((wanted[n] * scale) / columns);
    const cellHeight = snapped(
      Math.min(height / rows, tallestCell(grid, rows, cellWidth, twoLines)),
    );
    return {
      windows,
      across,
      cellWidth,
      cellHeight,
      score: legibility(grid, cellWidth, cellHeight),
    };
  });
}
