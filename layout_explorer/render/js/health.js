// Marks the explorer whenever its picture may not be that of its boxes.

const QUICK_REPLY_MS = 500;
const PATIENCE_MS = 4000;

const NATIVE_VALUE = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");

/**
 * One box while it has the focus. ipywidgets rewrites a box at any news of its model, so a slow
 * reply would land in the middle of what is being typed. Such writes wait here.
 */
class FocusedBox {
  constructor(input) {
    Object.assign(this, { input, applied: input.value, waiting: null });
    Object.defineProperty(input, "value", {
      configurable: true,
      get: () => NATIVE_VALUE.get.call(input),
      set: (text) => {
        this.write(text);
      },
    });
  }

  get isEdited() {
    return this.input.value !== this.applied;
  }

  write(text) {
    const { input } = this;
    this.waiting = this.isEdited ? text : null;
    if (this.isEdited || text === input.value) return;
    const wasSelected = input.selectionEnd - input.selectionStart === input.value.length;
    NATIVE_VALUE.set.call(input, text);
    this.applied = text;
    if (wasSelected) input.select();
  }

  /** What was typed is being applied; or nothing was, and a write that waited goes through. */
  settle() {
    if (!this.isEdited && this.waiting !== null) this.write(this.waiting);
    Object.assign(this, { applied: this.input.value, waiting: null });
  }

  release() {
    this.settle();
    delete this.input.value;
  }
}

/** Text that is typed but not yet applied. */
export function watchTyping(root, signal) {
  let box = null;
  const on = (type, action) => root.addEventListener(type, (event) => {
    if (!event.target.matches("input[type=text]")) return;
    action(event);
    root.toggleAttribute("data-typing", Boolean(box?.isEdited));
  }, { signal, capture: true });
  on("focusin", (event) => (box = new FocusedBox(event.target)));
  on("focusout", () => {
    box?.release();
    box = null;
  });
  on("input", () => {});
  on("change", () => box?.settle());
  on("keydown", (event) => {
    if (event.key !== "Enter") return;
    box?.settle();
    const view = root.querySelector(".lx-scene")?.sceneView;
    view?.select(view.selection); // the same "go to" again brings its cell back into view
  });
}

/** ipywidgets' text boxes keep every key from the notebook, and so Ctrl+S too. */
export function passOnSaving(root, signal) {
  root.addEventListener("keydown", (event) => {
    const isSave = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s";
    if (!isSave || !event.target.matches("input, textarea")) return;
    event.stopPropagation();
    const wasTaken = !root.dispatchEvent(new KeyboardEvent("keydown", event));
    if (wasTaken) event.preventDefault();
  }, { signal, capture: true });
}

/** A kernel that is gone, or busy. If using a control brings no reply, it is asked for one. */
export function watchKernel(root, ping, signal) {
  let timer = null;
  const awaited = () => {
    timer ??= setTimeout(() => {
      timer = setTimeout(() => root.toggleAttribute("data-silent", true), PATIENCE_MS - QUICK_REPLY_MS);
      ping();
    }, QUICK_REPLY_MS);
  };
  const hear = (event) => event.target.closest(".lx-controls, .lx-bar, .lx-actions") && awaited();
  for (const type of ["change", "click", "keyup"]) root.addEventListener(type, hear, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  const answered = () => {
    clearTimeout(timer);
    timer = null;
    delete root.dataset.silent;
  };
  return { awaited, answered };
}
