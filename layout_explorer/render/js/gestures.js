// What the pointer and the keyboard do to the grids of a `SceneView`.
import { clamp } from "./dom.js";

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LEAST_DRAG = 4; // pixels; a shorter move is part of a click

function isDrag(pane, event) {
  const { grab } = pane;
  if (!grab || !event.buttons || !pane.zoomed) return false;
  return Math.hypot(event.clientX - grab.x, event.clientY - grab.y) > LEAST_DRAG;
}

export function hearPointer(view, pane, event) {
  const { grab } = pane;
  switch (event.type) {
    case "pointerdown":
      pane.grab = event.button
        ? null
        : { at: pane.pointAt(event), x: event.clientX, y: event.clientY };
      return;
    case "pointerup":
      if (grab && !grab.dragged) view.pin(pane, pane.cellAt(event));
      pane.grab = null;
      return;
    case "pointermove": {
      if (!isDrag(pane, event)) return view.point(pane, pane.cellAt(event));
      const [x, y] = pane.pointAt(event);
      grab.dragged = true;
      pane.moveTo(pane.range.left + grab.at[0] - x, pane.range.top + grab.at[1] - y);
      break;
    }
    case "wheel":
      event.stopPropagation();
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      pane.zoom(Math.exp(clamp(-event.deltaY, -120, 120) / 400), pane.pointAt(event));
  }
  view.point(null);
}

function moveCursor(view, panes, row, column) {
  const pane = panes.find((pane) => pane.holds(row, column));
  pane.reveal(row, column);
  view.point(pane, row * pane.grid.width + column);
}

/** Where an arrow key leads. From nowhere, that is the first cell in sight. */
function stepFrom({ grid, range }, cell, [down, across]) {
  if (cell === null) return [Math.ceil(range.top), Math.ceil(range.left)];
  const row = clamp(Math.floor(cell / grid.width) + down, 0, grid.height - 1);
  const column = clamp((cell % grid.width) + across, 0, grid.width - 1);
  return [row, column];
}

export function hearKey(view, number, event) {
  const { panes } = view.frames[number];
  const here = view.hover?.number === number ? view.hover.cell : null;
  if (event.key in ARROWS) {
    moveCursor(view, panes, ...stepFrom(panes[0], here, ARROWS[event.key]));
  } else if (event.key === "+" || event.key === "-") {
    view.zoom(number, event.key === "+" ? 2 : 0.5, here);
    if (here !== null) moveCursor(view, panes, ...stepFrom(panes[0], here, [0, 0]));
  } else if (event.key === "Enter" || event.key === " ") {
    view.pin(panes[0], here);
  } else if (event.key === "Escape") {
    view.choose({});
  } else {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}
