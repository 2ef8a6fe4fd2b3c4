// A kernel's source, in CodeMirror: coloured, editable, and with each line's cost beside it.
import { markOf } from "./chooser.js";
import { Control } from "./controls.js";
import { element } from "./dom.js";
import { copyButton } from "./words.js";

const ERROR_PLACE = /\((\d+)\): error/;
const NO_MARKS = { lines: new Map(), error: 0 };

/** CodeMirror comes from Python, once for the page, when a source is first shown. */
export function loadCodeMirror(channel) {
  const run = (_, [bytes]) =>
    import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })));
  if (globalThis.layoutExplorerCodeMirror) return globalThis.layoutExplorerCodeMirror;
  return new Promise((resolve) => {
    channel.ask("editor", null, {
      onReply: (...reply) => resolve((globalThis.layoutExplorerCodeMirror ??= run(...reply))),
    });
  });
}

/** Colour the lines of a listing that cannot be edited. */
export function colourListing(cm, cells, isPython) {
  const { parser } = cm.StreamLanguage.define(isPython ? cm.python : cm.cpp);
  const text = cells.map((cell) => cell.textContent).join("\n");
  const parts = cells.map(() => []);
  let line = 0;
  const put = (piece, classes) =>
    parts[line].push(classes ? element("span", classes, piece) : piece);
  cm.highlightCode(text, parser.parse(text), cm.classHighlighter, put, () => line++);
  cells.forEach((cell, n) => cell.replaceChildren(...parts[n]));
}

/** What each line of the kernel's own file has, by its number. */
function marksOf(chooser) {
  const lines = new Map();
  const choices = chooser?.choices.map((choice, place) => ({ ...choice, place }));
  for (const [key, number, text] of chooser?.lines ?? []) {
    if (!key.startsWith("0:")) continue;
    const own = choices.filter((choice) => choice.lines.includes(key));
    const classes = [];
    if (own.length) classes.push(`lx-marked lx-${own[0].severity}-line`);
    if (own.some(({ place }) => place === chooser.chosen)) classes.push("lx-chosen");
    if (key === chooser.gap) classes.push("lx-gap");
    if (!classes.length) continue;
    const className = classes.join(" ");
    lines.set(Number(number), {
      text: text.replace(/…$/, ""),
      isCut: text.endsWith("…"),
      own,
      className,
    });
  }
  return lines;
}

export class SourceBox extends Control {
  isContinuous = true;

  build() {
    Object.assign(this, { marks: NO_MARKS, box: {} });
    this.form.codeMirror().then((cm) => this.start(cm));
    return element("div", "lx-editor");
  }

  start(cm) {
    const box = this;
    class Marker extends cm.GutterMarker {
      constructor(own) {
        super();
        this.own = own;
      }

      toDOM() {
        return element(
          "span",
          "",
          ...this.own.slice(0, 3).map((choice) =>
            Object.assign(
              markOf(choice, () => box.form.choose(choice.place)),
              { tabIndex: -1 },
            ),
          ),
        );
      }
    }
    Object.assign(this, {
      cm,
      fromPython: cm.Annotation.define(),
      remark: cm.StateEffect.define(),
    });
    const extensions = [
      cm.gutter({
        lineMarker: (view, { from }) => {
          const marks = this.marksOn(view.state.doc.lineAt(from));
          return marks ? new Marker(marks.own) : null;
        },
        lineMarkerChange: (update) => update.transactions.some((each) => each.effects.length),
      }),
      cm.lineNumbers(),
      cm.EditorView.lineWrapping,
      cm.history(),
      cm.bracketMatching(),
      cm.keymap.of([
        { key: "Mod-Enter", run: () => (this.form.run(), true), stopPropagation: true },
        ...cm.defaultKeymap,
        ...cm.historyKeymap,
      ]),
      cm.StreamLanguage.define(cm.cpp),
      cm.syntaxHighlighting(cm.classHighlighter),
      cm.EditorView.decorations.of((view) => this.decorations(view.state.doc)),
      cm.EditorView.contentAttributes.of({ "aria-label": this.spec.label, tabindex: "0" }),
      cm.EditorView.updateListener.of((update) => this.hear(update)),
    ];
    this.view = new cm.EditorView({
      doc: this.spec.value,
      extensions,
      parent: this.root,
      root: this.root.isConnected ? this.root.getRootNode() : document,
    });
    this.revealChosen();
  }

  /** A mark never sits on text that has changed since it was counted. */
  marksOn({ number, text }) {
    const marks = this.marks.lines.get(number);
    return marks && (marks.isCut ? text.startsWith(marks.text) : text.trimEnd() === marks.text)
      ? marks
      : null;
  }

  decorations(doc) {
    const { Decoration } = this.cm;
    const lines = [...this.marks.lines.keys()]
      .filter((number) => number <= doc.lines)
      .map((number) => doc.line(number));
    const ranges = lines
      .filter((line) => this.marksOn(line))
      .map((line) => Decoration.line({ class: this.marksOn(line).className }).range(line.from));
    const faulty =
      this.marks.error && this.marks.error <= doc.lines ? doc.line(this.marks.error) : null;
    if (faulty?.text.trim())
      ranges.push(
        Decoration.mark({ class: "lx-underlined" }).range(
          faulty.from + faulty.text.search(/\S/),
          faulty.to,
        ),
      );
    return Decoration.set(ranges, true);
  }

  hear(update) {
    if (
      update.docChanged &&
      !update.transactions.some((each) => each.annotation(this.fromPython))
    ) {
      this.edit(update.state.doc.toString());
    } else if (update.transactions.some((each) => each.isUserEvent("select.pointer"))) {
      const own = this.marksOn(update.state.doc.lineAt(update.state.selection.main.head))?.own;
      if (own?.length && !this.isStale) this.form.choose(own[0].place);
    }
  }

  /** `problem` is the compiler's message, if there is one. */
  mark(chooser, problem) {
    const isNew = chooser !== this.chooser;
    Object.assign(this, { chooser, isStale: Boolean(problem) });
    this.marks = {
      lines: isNew ? marksOf(chooser) : this.marks.lines,
      error: Number(problem.match(ERROR_PLACE)?.[1] ?? 0),
    };
    this.view?.dispatch({ effects: this.remark.of(null) });
    if (isNew) this.revealChosen();
  }

  /** The editor alone scrolls, and not the notebook. */
  revealChosen() {
    const { view } = this;
    const [number] =
      [...this.marks.lines].find(([, { className }]) => className.includes("lx-chosen")) ?? [];
    if (!view || view.hasFocus || !(number <= view.state.doc.lines)) return;
    const { top } = view.lineBlockAt(view.state.doc.line(number).from);
    const { scrollDOM } = view;
    if (top < scrollDOM.scrollTop || top > scrollDOM.scrollTop + scrollDOM.clientHeight - 40)
      scrollDOM.scrollTop = top - scrollDOM.clientHeight / 2;
  }

  show({ value }) {
    const doc = this.view?.state.doc;
    if (!doc || doc.toString() === value.replace(/\r\n?/g, "\n")) return;
    this.view.dispatch({
      changes: { from: 0, to: doc.length, insert: value },
      annotations: this.fromPython.of(true),
    });
  }
}

/** A fix: what it gained, and its lines before and after. */
export class DiffBox extends Control {
  build() {
    this.box = {};
    return element("div", "lx-diff");
  }

  show({ value: { title, gain, lines, text } }) {
    const content = JSON.stringify([title, gain, lines]);
    if (content === this.content) return;
    this.content = content;
    const changed = lines.map(([sign, line]) =>
      element("code", sign === "+" ? "lx-added" : "lx-removed", `${sign} ${line}`),
    );
    const heading = element(
      "div",
      "lx-code",
      element(
        "div",
        "lx-note-words",
        element("b", "", title),
        " ",
        element("span", "lx-hint", gain),
      ),
      ...(text ? [copyButton(text)] : []),
    );
    this.root.replaceChildren(
      heading,
      Object.assign(element("div", "lx-changes", ...changed), { tabIndex: 0 }),
    );
  }
}
