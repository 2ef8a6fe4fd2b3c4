// Choose where the grids go: try a few arrangements, and keep the most legible. Sizes are in pixels.
import { clamp, sum } from "./dom.js";
import { RULER_ROOM } from "./rulers.js";
import {
  GRID_GAP,
  RIGHT_BORDER,
  ROUNDING_SLACK,
  cut,
  leftBorder,
  sizeRow,
  snapped,
} from "./fit.js";

const STYLES = [
  { folded: false, twoLines: false },
  { folded: false, twoLines: true },
  { folded: true, twoLines: false },
  { folded: true, twoLines: true },
];
// What an arrangement must gain, in points of font, to be worth another row or a fold.
const ROW_PENALTY = 4;
const FOLD_PENALTY = 1.5;

const HEADING_HEIGHT = 43; // with the ticks
const SHARE_EXPONENT = 0.75; // below 1, so that a short grid gets more than its proportion
const SHORTEST_ROW = 20;

const PHONE = { width: 380, gridHeight: 520 };

const PRODUCT = { widestCell: 56, tallestCell: 34, leastTallestCell: 8, leastLabelledCell: 15 };
const CORNER = { width: 170, height: 120, tallestCell: 24 };

/** A height for each row of grids, by how many rows of cells it has. */
function shareHeight(needs, height) {
  const spare = Math.max(0, height - (HEADING_HEIGHT + SHORTEST_ROW) * needs.length);
  const weights = needs.map((need) => (need - 0.9) ** SHARE_EXPONENT);
  return weights.map((weight) => SHORTEST_ROW + (spare * weight) / sum(weights));
}

/** `rows` holds the numbers of the grids in each row. */
function sizeRows(grids, rows, style, width, height) {
  const most = (row, measure) => Math.max(...row.map((number) => measure(grids[number])));
  const needs = rows.map((row) => most(row, (grid) => Math.max(1, cut(grid, style.folded).rows)));
  const rulers =
    RULER_ROOM * sum(rows.map((row) => most(row, (grid) => grid.columns.levels.length)));
  const heights = shareHeight(needs, height - rulers);
  return rows.map((row, n) => {
    const sizes = sizeRow(
      row.map((number) => grids[number]),
      style,
      width,
      heights[n],
    );
    return sizes.map((size, place) => ({ ...size, number: row[place] }));
  });
}

/** The least legible grid counts twice. */
function scoreOf(sized, style) {
  const scores = sized.flat().map((size) => size.score);
  const penalty = ROW_PENALTY * (sized.length - 1) + (style.folded ? FOLD_PENALTY : 0);
  return sum(scores) + Math.min(...scores) - penalty;
}

/** Rows of `{number, windows, across, cellWidth, cellHeight}`. A scene may fix its own rows. */
function arrange(grids, fixedRows, width, height) {
  const isFixed = fixedRows.length > 0;
  const numbers = grids.map((_, number) => number);
  const sideBySide = [numbers];
  const stacked = numbers.map((number) => [number]);
  let best = { score: -Infinity };
  for (const rows of isFixed ? [fixedRows] : [sideBySide, stacked]) {
    for (const style of STYLES) {
      const sized = sizeRows(grids, rows, style, width, height);
      const score = scoreOf(sized, style);
      if (score > best.score) best = { score, sized };
    }
  }
  return best.sized;
}

/** A matrix product: B above C and A beside it, in cells of one size. The first grid takes the corner. */
function arrangeProduct(grids, width, height) {
  const [corner, b, a, c] = grids;
  const border = Math.max(leftBorder(corner), leftBorder(a));
  const room = width - border - leftBorder(c) - 2 * RIGHT_BORDER - GRID_GAP - ROUNDING_SLACK;
  const besideA = (room - ROUNDING_SLACK) / (a.width + c.width);
  const besideCorner = (room - CORNER.width) / c.width;
  const cellWidth = snapped(Math.min(besideA, besideCorner, PRODUCT.widestCell));
  const tallest = clamp(cellWidth, PRODUCT.leastTallestCell, PRODUCT.tallestCell);
  const cellHeight = snapped(
    Math.min((height - 2 * HEADING_HEIGHT) / (b.height + c.height), tallest),
  );
  const sized = (number) => ({ number, ...cut(grids[number], false), cellWidth, cellHeight });

  const leftWidth = Math.max(a.width * cellWidth, CORNER.width);
  const topHeight = Math.max(b.height * cellHeight, CORNER.height);
  const frameWidth = leftWidth + border + RIGHT_BORDER;
  const sizedCorner = {
    ...sized(0),
    frameWidth,
    cellWidth: snapped(Math.min(leftWidth / corner.width, PRODUCT.widestCell)),
    cellHeight: snapped(Math.min(topHeight / corner.height, CORNER.tallestCell)),
  };
  return [
    [sizedCorner, sized(1)],
    [{ ...sized(2), frameWidth }, sized(3)],
  ];
}

/** The rows for a whole scene, or for its `maximised` grid alone. */
export function arrangeScene(scene, maximised, width, height) {
  const { grids, arrangement } = scene;
  const rowOf = (number, height) => {
    const [[size]] = arrange([grids[number]], [], width, height);
    return [{ ...size, number }];
  };
  if (!grids.length) return { rows: [], product: false };
  if (maximised !== null) return { rows: [rowOf(maximised, height)], product: false };
  if (width < PHONE.width)
    return { rows: grids.map((_, number) => rowOf(number, PHONE.gridHeight)), product: false };
  if (!scene.product) return { rows: arrange(grids, arrangement, width, height), product: false };
  const rows = arrangeProduct(grids, width, height);
  if (rows[1][1].cellHeight >= PRODUCT.leastLabelledCell) return { rows, product: true };
  // In a low frame, A, B and C stand in a row, and the threads are among the details.
  const operands = arrange(grids, [[2, 1, 3]], width, height);
  return { rows: [...operands, rowOf(0, CORNER.height + HEADING_HEIGHT + 40)], product: false };
}
