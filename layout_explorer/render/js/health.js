// Marks the explorer whenever its picture may not be that of its boxes.

const PATIENCE_MS = 4000;

/** Text that is typed but not yet applied. */
export function watchTyping(root, signal) {
  let applied = "";
  const isBox = (event) => event.target.matches("input[type=text]");
  const settle = (event) => {
    if (!isBox(event)) return;
    applied = event.target.value;
    delete root.dataset.typing;
  };
  for (const type of ["focusin", "focusout", "change"]) root.addEventListener(type, settle, { signal, capture: true });
  root.addEventListener("input", (event) => {
    if (isBox(event)) root.toggleAttribute("data-typing", event.target.value !== applied);
  }, { signal });
  root.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !isBox(event)) return;
    settle(event);
    const view = root.querySelector(".lx-scene")?.sceneView;
    view?.select(view.selection); // the same "go to" again brings its cell back into view
  }, { signal, capture: true });
}

/** A kernel that is gone, or busy. Each use of a control asks it for a sign of life. */
export function watchKernel(root, ping, signal) {
  let timer = null;
  const ask = (event) => {
    if (timer || !event.target.closest(".lx-controls, .lx-bar")) return;
    timer = setTimeout(() => root.toggleAttribute("data-silent", true), PATIENCE_MS);
    ping();
  };
  for (const type of ["change", "click", "keyup"]) root.addEventListener(type, ask, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));
  return function answered() {
    clearTimeout(timer);
    timer = null;
    delete root.dataset.silent;
  };
}
