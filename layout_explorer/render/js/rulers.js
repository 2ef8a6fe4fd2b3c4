// The outer levels of a nested mode, as numbered bars beside a grid. Its ticks give the innermost.
import { LABEL_FONT, ems } from "./dom.js";

export const RULER_ROOM = 16; // pixels for each level
const RULER_FONT = 11;
const SHORTEST_BAR = 5;
const BAR_GAP = 2;

/** The bars of one level that show between `start` and `end`, in pixels from `start`. */
function* bars({ length, count }, start, end, cellSize) {
  if (length * cellSize < SHORTEST_BAR) return;
  for (let run = Math.floor(start / length); run * length < end; run++) {
    const [from, to] = [Math.max(run * length, start), Math.min((run + 1) * length, end)];
    yield {
      from: (from - start) * cellSize + BAR_GAP,
      to: (to - start) * cellSize - BAR_GAP,
      text: String(run % count),
    };
  }
}

/** `corner` is where the cells begin on the canvas. The outermost level is furthest from them. */
export function drawRulers(context, grid, range, [cellWidth, cellHeight], corner, colour) {
  Object.assign(context, {
    font: `bold ${RULER_FONT}px ${LABEL_FONT}`,
    textAlign: "center",
    textBaseline: "middle",
    fillStyle: colour,
  });
  grid.columns.levels.toReversed().forEach((level, depth) => {
    const edge = (depth + 1) * RULER_ROOM;
    for (const { from, to, text } of bars(level, range.left, range.right, cellWidth)) {
      context.fillRect(corner[0] + from, edge - 2, to - from, 1.5);
      if (to - from > ems(text) * RULER_FONT)
        context.fillText(text, corner[0] + (from + to) / 2, edge - 8);
    }
  });
  grid.rows.levels.toReversed().forEach((level, depth) => {
    const edge = (depth + 1) * RULER_ROOM;
    for (const { from, to, text } of bars(level, range.top, range.bottom, cellHeight)) {
      context.fillRect(edge - 2, corner[1] + from, 1.5, to - from);
      if (to - from > RULER_FONT - 2)
        context.fillText(text, edge - 9, corner[1] + (from + to) / 2, RULER_ROOM - 3);
    }
  });
}
