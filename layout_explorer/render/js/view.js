// A whole scene on the page: its panes, and what is hovered and pinned in them.
import { arrangeScene } from "./arrange.js";
import { painted } from "./bokeh.js";
import { Cells, linkedCells } from "./cells.js";
import { ChooserView } from "./chooser.js";
import { button, clamp, element, scroller } from "./dom.js";
import { hearKey, hearPointer } from "./gestures.js";
import { Pane } from "./pane.js";
import { Arena, arrayReader, inflate, ownBuffer } from "./unpack.js";
import { legendItems, noteItems, tableItems } from "./words.js";

const HOVER_COLOUR = "#111111";
const PIN_COLOUR = "#4f2fd0";
const UNBOUNDED = { around: 330, least: 300, most: 720 }; // heights for the grids, where the page sets none
const SLIVER = 44;
const LEAST_SHARE = 0.6; // of the stage, for the grids

export class SceneView {
  /** A selection is `{cell: [grid, row, column]}`, `{note: number}` or `{}`. `onSelect` also hears `{choice: row}`. */
  constructor(host, Bokeh, onSelect = () => {}) {
    Object.assign(this, {
      Bokeh,
      onSelect,
      panes: [],
      selection: {},
      hover: null,
      pinned: null,
      maximised: null,
    });
    const names = [
      "summary",
      "chips",
      "remedies",
      "grids",
      "notes",
      "tables",
      "lines",
      "options",
      "source",
      "card",
      "legend",
      "actions",
      "tooltip",
      "detail",
      "caption",
    ];
    const parts = (this.parts = Object.fromEntries(
      names.map((name) => [name, element("div", `lx-${name}`)]),
    ));
    const chooser = (this.chooser = new ChooserView((choice) =>
      this.onSelect({ choice }, this.scene.revision),
    ));
    parts.faults = scroller("lx-faults", "Faults");
    parts.details = element(
      "div",
      "lx-details",
      parts.notes,
      chooser.operations,
      parts.tables,
      parts.lines,
      parts.options,
    );
    parts.stage = scroller(
      "lx-stage",
      "The picture",
      chooser.heading,
      parts.faults,
      parts.grids,
      parts.details,
    );
    parts.more = button("lx-button lx-tool lx-more", "", "", () => this.scrollStage());
    parts.stage.addEventListener("scroll", () => this.offerMore());
    const answer = Object.assign(
      scroller("lx-answer", "Answer", parts.tooltip, parts.detail, parts.caption),
      { role: "status" },
    );
    const figure = element(
      "div",
      "lx-figure",
      parts.stage,
      element("div", "lx-foot", parts.legend, parts.more, parts.actions),
    );
    this.root = element(
      "div",
      "lx-scene",
      element("div", "lx-head", parts.summary, parts.chips, parts.remedies),
      element(
        "div",
        "lx-body",
        element("div", "lx-beside", parts.source, chooser.root, parts.card),
        figure,
      ),
      answer,
    );
    this.root.sceneView = this;
    host.append(this.root);
    this.resizing = new ResizeObserver(() =>
      String(this.room()) === this.drawnIn ? this.offerMore() : this.refresh(),
    );
    for (const part of [parts.stage, parts.details]) this.resizing.observe(part);
  }

  /** The width and the height that the grids may take. */
  room() {
    const { stage, grids } = this.parts;
    if (!getComputedStyle(stage).getPropertyValue("--lx-bounded")) {
      return [
        grids.clientWidth,
        clamp(window.innerHeight - UNBOUNDED.around, UNBOUNDED.least, UNBOUNDED.most),
      ];
    }
    return [
      grids.clientWidth,
      Math.max(
        stage.clientHeight - (grids.offsetTop - stage.offsetTop),
        Math.floor(LEAST_SHARE * stage.clientHeight),
      ),
    ];
  }

  /** Say what lies below the picture, while it is out of sight. */
  offerMore() {
    const { stage, more } = this.parts;
    const notes = this.scene?.notes.filter(({ severity }) => severity === "note").length;
    more.style.visibility = stage.scrollHeight > stage.clientHeight + 4 ? "" : "hidden";
    more.textContent =
      stage.scrollTop > 4 ? "Picture ↑" : notes ? `Notes (${notes}) ↓` : "Details ↓";
  }

  /** Details of which only a sliver would show start out of sight. */
  hideSliver() {
    const { stage, grids } = this.parts;
    const left = stage.clientHeight - (grids.offsetTop - stage.offsetTop) - grids.offsetHeight;
    const isCut = stage.scrollHeight > stage.clientHeight + 4;
    grids.style.marginBottom = isCut && left > 0 && left < SLIVER ? `${left}px` : "";
  }

  scrollStage() {
    const { stage, details } = this.parts;
    stage.scrollTo({
      top: stage.scrollTop > 4 ? 0 : details.offsetTop - stage.offsetTop,
      behavior: "smooth",
    });
  }

  /** It needs no size, since JupyterLab hides its page while the theme changes. */
  restyle() {
    this.theme = this.readTheme();
    for (const pane of this.panes.filter((pane) => pane.scene)) {
      pane.theme = this.theme;
      pane.draw();
    }
  }

  dispose() {
    this.disposed = true;
    this.resizing.disconnect();
    this.panes.splice(0).forEach((pane) => pane.release());
    this.scene = this.arena = this.pinned = this.hover = this.frames = null;
    this.root.remove();
  }

  /** Show a packed scene. Any that arrive while one is being drawn are merged: the last wins. */
  show(packed) {
    this.waiting = packed;
    return this.refresh();
  }

  async refresh() {
    this.outdated = true;
    if (this.busy) return;
    this.busy = true;
    try {
      while (this.outdated && !this.disposed) {
        this.outdated = false;
        if (this.waiting) await this.load();
        if (this.scene && this.root.clientWidth && !this.waiting && !this.disposed)
          await this.draw();
      }
    } finally {
      this.busy = false;
    }
  }

  async load() {
    const { description, arrays, revision } = this.waiting;
    this.waiting = null;
    const scene = { ...JSON.parse(description), revision };
    const buffer = scene.deflated ? await inflate(arrays) : ownBuffer(arrays);
    if (this.waiting || this.disposed) return;
    this.panes.forEach((pane) => (pane.scene = null)); // their arrays are about to be reused
    const arena = (this.arena = new Arena(this.arena));
    const read = arrayReader(buffer, arena);
    scene.grids = scene.grids.map((grid) => new Cells(grid, read, scene.bits, arena));
    this.scene = scene;
    this.pinned = this.hover = null;
    const { summary, chips, caption, legend, faults, notes, tables } = this.parts;
    summary.textContent = scene.summary;
    const judged = [...scene.notes, ...(scene.chooser?.choices ?? [])];
    summary.classList.toggle(
      "lx-faulty",
      judged.some(({ severity }) => severity === "error"),
    );
    chips.replaceChildren(
      ...scene.chips.map(([tone, text]) => element("span", `lx-chip lx-${tone}-chip`, text)),
    );
    this.chooser.show(scene.chooser);
    this.onLoad?.(scene);
    caption.textContent = scene.caption;
    legend.replaceChildren(...legendItems(scene));
    this.noteItems = noteItems(scene, (note) =>
      this.choose(this.selection.note === note ? {} : { note }),
    );
    // Errors and warnings go above the grids, where a small screen still shows them.
    faults.replaceChildren(...this.noteItems.filter((_, n) => scene.notes[n].severity !== "note"));
    faults.hidden = !faults.children.length;
    notes.replaceChildren(...this.noteItems.filter((_, n) => scene.notes[n].severity === "note"));
    tables.replaceChildren(...tableItems(scene));
  }

  async draw() {
    const { scene } = this;
    if (!this.drawnIn) this.chooser.reveal(); // it had no size until now
    this.offerMore();
    const room = this.room();
    this.drawnIn = String(room);
    if (this.maximised >= scene.grids.length) this.maximised = null;
    const { rows, product } = arrangeScene(scene, this.maximised, ...room);
    this.parts.grids.classList.toggle("lx-product", product);
    const frames = rows.map((row) =>
      row.map(({ number, across, windows }) => [number, across, windows.length]),
    );
    const structure = JSON.stringify([frames, this.maximised]);
    if (structure !== this.structure) await this.build(rows);
    if (this.disposed) return;
    this.structure = structure;
    const theme = (this.theme ??= this.readTheme());
    for (const size of rows.flat()) {
      const { title, axes, panes } = this.frames[size.number];
      title.closest(".lx-grid").style.width = size.frameWidth ? `${size.frameWidth}px` : "";
      title.textContent = title.title = scene.grids[size.number].title;
      axes.textContent = scene.grids[size.number].axes;
      panes.forEach((pane, n) => pane.show(scene, size.number, size.windows[n], size, theme));
    }
    this.point(null);
    this.select(this.selection);
    await Promise.all(this.panes.map((pane) => painted(pane.view)));
    const focus = String(scene.focus[0]);
    if (this.focus && focus !== this.focus && scene.focus.length) this.scrollToGrids();
    this.focus = focus;
    this.hideSliver();
    this.offerMore();
    requestAnimationFrame(() => (this.root.dataset.revision = scene.revision));
  }

  readTheme() {
    const style = getComputedStyle(this.root);
    return Object.fromEntries(
      ["page", "muted", "rule", "rim", "text"].map((name) => [
        name,
        style.getPropertyValue(`--lx-${name}`).trim(),
      ]),
    );
  }

  /** Put the panes into new frames, reusing plots, since making one is slow. */
  async build(rows) {
    const spare = this.panes;
    this.panes = [];
    this.frames = [];
    const frame = ({ number, windows, across }) => {
      const panes = windows.map(() => spare.shift() ?? Pane.take(this.Bokeh, this));
      this.panes.push(...panes);
      const zoomer = (text, title, factor) =>
        button("lx-button lx-tool", text, title, () => this.zoom(number, factor));
      const title = element("span", "lx-title");
      const axes = element("span", "lx-axes");
      const tools = element(
        "span",
        "lx-zoom",
        zoomer("+", "Zoom in (or Ctrl + wheel); drag to move", 2),
        zoomer("−", "Zoom out", 0.5),
        zoomer("fit", "Show all", 0),
        this.maximised === null
          ? button("lx-button lx-tool", "max", "Give this grid all the room", () =>
              this.maximise(number),
            )
          : button("lx-button lx-tool", "back", "Show every grid again", () => this.maximise(null)),
      );
      const body = element(
        "div",
        across > 1 ? "lx-panes" : "lx-panes lx-stacked",
        ...panes.map((pane) => pane.element),
      );
      body.tabIndex = 0;
      body.setAttribute("role", "application");
      body.setAttribute("aria-label", "Grid. Arrow keys move, Enter pins, plus and minus zoom.");
      body.addEventListener("keydown", (event) => hearKey(this, number, event));
      body.addEventListener("blur", () => this.point(null));
      this.frames[number] = { title, axes, panes, tools };
      return element("div", "lx-grid", element("div", "lx-heading", title, axes, tools), body);
    };
    this.parts.grids.replaceChildren(
      ...rows.map((row) => element("div", "lx-row", ...row.map(frame))),
    );
    spare.forEach((pane) => pane.release());
    await Promise.all(this.panes.map((pane) => pane.mount()));
  }

  hear(pane, event) {
    if (pane.scene === this.scene && pane.view) hearPointer(this, pane, event);
  }

  maximise(number) {
    this.maximised = number;
    this.refresh();
  }

  /** Zoom about `cell`, or else about whatever is pinned. */
  zoom(number, factor, cell = null) {
    cell ??= this.pinned?.[number].strong.values().next().value;
    for (const pane of this.frames[number].panes) {
      const row = Math.floor(cell / pane.grid.width);
      const column = cell % pane.grid.width;
      pane.zoom(factor, pane.holds(row, column) ? [column + 0.5, row + 0.5] : undefined);
      if (pane.holds(row, column)) pane.reveal(row, column);
    }
    this.point(null);
  }

  /** Hover a cell of a pane, or nothing. */
  point(pane, cell = null) {
    if (cell !== null && this.hover?.number === pane.number && this.hover.cell === cell) return;
    this.hover =
      cell === null
        ? null
        : { number: pane.number, cell, lit: linkedCells(this.scene.grids, pane.number, cell) };
    const lines = cell === null ? [] : pane.grid.tooltipLines(cell);
    this.parts.tooltip.replaceChildren(
      ...lines.flatMap((line) => [element("span", "", line), " "]),
    );
    this.light();
  }

  pin(pane, cell) {
    const place =
      cell === null
        ? null
        : [pane.number, Math.floor(cell / pane.grid.width), cell % pane.grid.width];
    this.choose(!place || String(place) === String(this.selection.cell) ? {} : { cell: place });
  }

  choose(selection) {
    this.select(selection);
    if ("note" in selection) this.scrollToGrids();
    this.onSelect(selection, this.scene.revision);
  }

  scrollToGrids() {
    this.parts.grids.scrollIntoView({ block: "nearest" });
  }

  select(selection) {
    this.selection = selection;
    this.pinned = null;
    if (!this.scene || this.waiting || this.panes.some((pane) => pane.scene !== this.scene)) return;
    const { grids, notes } = this.scene;
    const exists = ([number, row, column]) =>
      row < grids[number]?.height && column < grids[number].width;
    const cells = (
      selection.cell ? [selection.cell] : (notes[selection.note]?.cells ?? this.scene.focus)
    ).filter(exists);
    const flat = ([number, row, column]) => row * grids[number].width + column;
    if (cells.length) {
      this.pinned =
        selection.cell || notes[selection.note]?.linked
          ? linkedCells(grids, cells[0][0], flat(cells[0]))
          : grids.map((_, number) => ({
              strong: new Set(cells.filter((cell) => cell[0] === number).map(flat)),
              faint: new Set(),
            }));
      for (const pane of this.panes) {
        const first = this.pinned[pane.number].strong.values().next().value;
        const row = Math.floor(first / pane.grid.width);
        if (pane.holds(row, first % pane.grid.width)) pane.reveal(row, first % pane.grid.width);
      }
    }
    this.noteItems.forEach((note, number) =>
      note.classList.toggle("lx-chosen", number === selection.note),
    );
    this.light();
  }

  light() {
    for (const pane of this.panes.filter((pane) => pane.scene === this.scene)) {
      const pinned = this.pinned && {
        ...this.pinned[pane.number],
        colour: PIN_COLOUR,
        spotlit: "note" in this.selection,
        isFocus: !Object.keys(this.selection).length,
      };
      const hovered = this.hover && { ...this.hover.lit[pane.number], colour: HOVER_COLOUR };
      if (pinned && hovered) pinned.faint = new Set();
      pane.light([pinned, hovered].filter(Boolean));
      const { classList } = this.frames[pane.number].tools;
      classList.toggle("lx-zoomed", pane.zoomed || this.maximised !== null);
      classList.toggle("lx-needed", pane.zoomed || this.maximised !== null || !pane.labelled);
    }
  }
}
