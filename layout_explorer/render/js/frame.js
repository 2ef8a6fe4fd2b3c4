// The frame of every panel: a bar, its controls, a headline, the picture, and a strip that answers.
import { Bar, exportMenu } from "./bar.js";
import { Channel } from "./channel.js";
import { FormView } from "./controls.js";
import { claimPlainKeys, element } from "./dom.js";
import { DiffBox, SourceBox, colourListing, loadCodeMirror } from "./editor.js";
import { Sharing } from "./sharing.js";
import { followTheme } from "./theme.js";
import { SceneView } from "./view.js";
import { hideWayBack } from "./waking.js";
import { codeLines } from "./words.js";

const PARTS = ["packed", "words", "form", "now", "heard"];
const SLOW_KEYS = ["run", "apply"];
const COMPILING_MS = 120_000;

function alertItem(text, className) {
  const item = element("div", `lx-message ${className}`, text);
  item.setAttribute("role", "alert");
  return item;
}

class Frame {
  constructor(model, Bokeh, styles) {
    const { isApp, isPicture, groups, formats } = model.get("setting");
    Object.assign(this, { model, isApp, shown: {}, stopping: new AbortController() });
    this.root = element(
      "div",
      `lx-themed lx-frame ${isPicture ? "lx-picture" : "lx-explorer"}`,
      element("style", "", styles),
    );
    this.root.toggleAttribute("data-app", Boolean(isApp));
    // A frame of a page takes its height from what it holds, so it is no guide to ours.
    this.root.toggleAttribute("data-framed", window.self !== window.top);
    claimPlainKeys(this.root);
    const channel = (this.channel = new Channel(
      model,
      (state) => (this.root.dataset.python = state),
    ));
    const sharing = (this.sharing = new Sharing(channel, isApp));
    const copying = [
      ["Copy as code", () => sharing.copy("code")],
      ...(isApp ? [["Copy link", () => sharing.copy("link")]] : []),
    ];
    const exporting = exportMenu(
      formats,
      (format) => sharing.download(format, this.view),
      isPicture ? [] : copying,
    );
    this.bar = new Bar(
      groups,
      (...request) => channel.ask(...request),
      exporting,
      () => this.toggleFullScreen(),
    );
    const silence = element(
      "div",
      "lx-banner lx-silence",
      isApp
        ? "Python is not answering, so these controls do nothing: wait for it, or reload the page."
        : "The kernel is not answering, so these controls do nothing: run the cell again, or reload.",
    );
    this.messages = element("div", "lx-messages");
    const top = element("div", "lx-top");
    this.root.append(
      ...(isPicture ? [] : [this.bar.root]),
      silence,
      sharing.offer,
      sharing.said,
      top,
      this.messages,
    );
    this.view = new SceneView(this.root, Bokeh, (selection, revision) =>
      channel.ask("select", { selection, revision }, { control: this.view }),
    );
    const { parts } = this.view;
    if (isPicture) parts.remedies.append(exporting.root);
    const places = {
      top,
      send: this.bar.send.list,
      view: parts.actions,
      fix: parts.remedies,
      details: parts.options,
      source: parts.source,
      card: parts.card,
    };
    this.form = isPicture
      ? null
      : new FormView(places, (panel) => this.actionsIn(panel), {
          Source: SourceBox,
          Diff: DiffBox,
        });
    this.view.onLoad = () => this.markSource();
  }

  actionsIn(panel) {
    const { channel } = this;
    return {
      edit: (control, value) => {
        const { key } = control.spec;
        channel.ask("edit", [panel, key, value], {
          control,
          patience: SLOW_KEYS.includes(key) ? COMPILING_MS : undefined,
        });
      },
      upload: (key, bytes) => {
        if (bytes) channel.ask("upload", [panel, key], { buffers: [bytes] });
        else
          this.sharing.say(
            `The file is over 10 MB, so nothing has changed. ${this.isApp ? "Paste its text instead." : "Pass its text to lx.explore."}`,
          );
      },
      run: () => channel.ask("edit", [panel, "run", null], { patience: COMPILING_MS }),
      choose: (choice) => this.view.onSelect({ choice }, this.view.scene.revision),
      codeMirror: () => loadCodeMirror(channel),
      again: () => this.view.select(this.view.selection), // the same "go to" brings its cell back into view
      awaits: (control) => channel.awaits(control),
      typed: (isTyping) => this.root.toggleAttribute("data-typing", isTyping),
    };
  }

  /** The marks go on the editor, if there is one; and else the listing is coloured. */
  async markSource() {
    const { chooser } = this.view.scene ?? {};
    const editor = this.form?.shownOfKind(SourceBox);
    if (editor) return editor.mark(chooser, this.shown.words.problem);
    const cells = [...this.view.chooser.root.querySelectorAll(".lx-text")];
    if (!this.form || !cells.length || cells.some((cell) => cell.children.length)) return;
    colourListing(
      await loadCodeMirror(this.channel),
      cells,
      !/\.cuh?$/.test(chooser.listing_title),
    );
  }

  /** Once it is on the page. */
  arrive() {
    this.unfollowTheme = followTheme(this.root, false, () => this.view.restyle());
    this.showWayBack = hideWayBack(this.root);
    if (this.form) this.sharing.start(this.model.get("place"), this.stopping.signal);
  }

  toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else this.root.requestFullscreen();
  }

  /** Several parts change together, and each tells of itself. */
  schedule() {
    this.scheduled ??= Promise.resolve().then(() => {
      this.scheduled = null;
      if (!this.stopping.signal.aborted) this.update();
    });
  }

  update() {
    const before = this.shown;
    const { packed, words, form, now, heard } = (this.shown = Object.fromEntries(
      PARTS.map((name) => [name, this.model.get(name)]),
    ));
    const hadFocus = this.root.matches(":focus-within");
    this.channel.acknowledge(heard);
    this.form?.show(form);
    if (words !== before.words) this.showWords(words);
    const isNew = packed.arrays && packed.revision !== before.packed?.revision;
    if (isNew) this.view.show(packed);
    if (isNew || !this.channel.awaits(this.view)) this.view.select(words.selection);
    if (!this.form) return;
    if (words !== before.words && !isNew) this.markSource();
    this.bar.show(now);
    this.sharing.follow(now);
    // The control that led here is gone, and would take the keyboard's focus with it.
    if (hadFocus && before.now?.panel !== now.panel)
      this.bar.tabs.get(now.panel)?.focus({ preventScroll: true });
  }

  showWords({ problem, isQuestion, blank, notice, detail, code, unread }) {
    const { messages, view } = this;
    messages.replaceChildren();
    if (notice) messages.append(alertItem(notice, "lx-refusal"));
    if (problem) messages.append(alertItem(problem, isQuestion ? "lx-question" : "lx-refusal"));
    view.root.classList.toggle("lx-stale", Boolean(problem));
    view.root.classList.toggle("lx-blank", Boolean(blank));
    view.parts.detail.textContent = detail;
    view.parts.lines.replaceChildren(
      ...codeLines("Also in the text", unread),
      ...codeLines("This layout, to copy", code),
    );
  }

  dispose() {
    this.stopping.abort();
    this.unfollowTheme?.();
    this.showWayBack?.();
    this.channel.close();
    this.view.dispose();
    this.root.remove();
  }
}

/** `model` needs only `get`, `on`, `off` and `send`. Returns what removes the frame. */
export function renderFrame({ model, el }, Bokeh, styles) {
  const frame = new Frame(model, Bokeh, styles);
  const handlers = [
    ...PARTS.map((name) => [`change:${name}`, () => frame.schedule()]),
    ["msg:custom", (reply, buffers) => frame.channel.hear(reply, buffers)],
    ["comm_live_update", () => frame.channel.become("silent")], // its kernel has been restarted
  ];
  for (const handler of handlers) model.on(...handler);
  el.append(frame.root);
  frame.update();
  // A view is drawn before it is put into its box, and first has a size once it is on the page.
  const arriving = new ResizeObserver(() => {
    if (!frame.root.isConnected) return;
    arriving.disconnect();
    frame.arrive();
  });
  arriving.observe(frame.root);
  return () => {
    for (const handler of handlers) model.off(...handler);
    arriving.disconnect();
    frame.dispose();
  };
}
