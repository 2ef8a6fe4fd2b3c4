// Choose where the grids go: try a few arrangements, and keep the most legible. Sizes are in pixels.
import { clamp, sum } from "./dom.js";
import { GRID_GAP, RIGHT_BORDER, ROUNDING_SLACK, cut, leftBorder, sizeRow, snappedHeight, snappedWidth } from "./fit.js";

const STYLES = [
  { folded: false, twoLines: false },
  { folded: false, twoLines: true },
  { folded: true, twoLines: false },
  { folded: true, twoLines: true },
];
// What an arrangement must gain, in points of font, to be worth another row or a fold.
const ROW_PENALTY = 4;
const FOLD_PENALTY = 1.5;

const HEADING_HEIGHT = 44;
const STACKED_STRETCH = 1.25; // stacked grids may run this far past the screen
const SHARE_EXPONENT = 0.75; // below 1, so that a short grid gets more than its proportion
const SHORTEST_ROW = 60;
const FIXED_CELL_HEIGHT = 13;

const SCENE_HEIGHT = { least: 300, most: 720 };
const ROOM_ROUND_MAXIMISED = 190;
const PHONE = { width: 560, gridHeight: 520 };
const LARGE_TILE = { rows: 48, columns: 8, roomForControls: 350, mostHeight: 1100 };

const PRODUCT = { widestCell: 56, tallestCell: 34, leastTallestCell: 8, stretch: 1.2 };
const CORNER = { width: 170, height: 120, tallestCell: 24 };

/** A height for each row of grids, by how many rows of cells it has. */
function shareHeight(needs, height, isFixed) {
  const total = needs.length > 1 ? height * STACKED_STRETCH - HEADING_HEIGHT * (needs.length - 1) : height;
  const weights = needs.map((need) => need ** SHARE_EXPONENT);
  // A fixed arrangement may scroll rather than shrink its cells out of sight.
  const mostByScrolling = needs.length > 2 ? height / 2 : height;
  return needs.map((need, n) => {
    const fair = (total * weights[n]) / sum(weights);
    const byScrolling = isFixed ? Math.min(need * FIXED_CELL_HEIGHT, mostByScrolling) : 0;
    return Math.max(SHORTEST_ROW, fair, byScrolling);
  });
}

/** `rows` holds the numbers of the grids in each row. */
function sizeRows(grids, rows, style, width, height, isFixed) {
  const rowsOfCells = (number) => cut(grids[number], style.folded).rows;
  const needs = rows.map((row) => Math.max(...row.map(rowsOfCells)));
  const heights = shareHeight(needs, height, isFixed);
  return rows.map((row, n) => {
    const sizes = sizeRow(row.map((number) => grids[number]), style, width, heights[n]);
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
      const sized = sizeRows(grids, rows, style, width, height, isFixed);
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
  const cellWidth = snappedWidth(Math.min(besideA, besideCorner, PRODUCT.widestCell));
  const tallest = clamp(cellWidth, PRODUCT.leastTallestCell, PRODUCT.tallestCell);
  const cellHeight = snappedHeight(Math.min((height * PRODUCT.stretch) / (b.height + c.height), tallest));
  const sized = (number) => ({ number, ...cut(grids[number], false), cellWidth, cellHeight });

  const leftWidth = Math.max(a.width * cellWidth, CORNER.width);
  const topHeight = Math.max(b.height * cellHeight, CORNER.height);
  const frameWidth = leftWidth + border + RIGHT_BORDER;
  const sizedCorner = {
    ...sized(0),
    frameWidth,
    cellWidth: snappedWidth(Math.min(leftWidth / corner.width, PRODUCT.widestCell)),
    cellHeight: snappedWidth(Math.min(topHeight / corner.height, CORNER.tallestCell)),
  };
  return [
    [sizedCorner, sized(1)],
    [{ ...sized(2), frameWidth }, sized(3)],
  ];
}

/** A large tile takes the room of what stands below it, which may then need scrolling. */
function heightFor({ grids, arrangement }, windowHeight, roomForControls) {
  const isLarge = (grid) => grid.height > LARGE_TILE.rows && grid.width > LARGE_TILE.columns;
  if (!arrangement.length && grids.some(isLarge)) {
    const kept = Math.min(roomForControls, LARGE_TILE.roomForControls);
    return clamp(windowHeight - kept, SCENE_HEIGHT.least, LARGE_TILE.mostHeight);
  }
  return clamp(windowHeight - roomForControls, SCENE_HEIGHT.least, SCENE_HEIGHT.most);
}

/** The rows for a whole scene, or for its `maximised` grid alone. */
export function arrangeScene(scene, maximised, width, windowHeight, roomForControls) {
  const { grids, arrangement, product } = scene;
  if (!grids.length) return { rows: [], product: false };
  const rowOf = (number, height) => {
    const [[size]] = arrange([grids[number]], [], width, height);
    return [{ ...size, number }];
  };
  if (maximised !== null) {
    const height = Math.max(SCENE_HEIGHT.least, windowHeight - ROOM_ROUND_MAXIMISED);
    return { rows: [rowOf(maximised, height)], product: false };
  }
  if (width < PHONE.width) {
    return { rows: grids.map((_, number) => rowOf(number, PHONE.gridHeight)), product: false };
  }
  const height = heightFor(scene, windowHeight, roomForControls);
  const rows = product ? arrangeProduct(grids, width, height) : arrange(grids, arrangement, width, height);
  return { rows, product };
}
