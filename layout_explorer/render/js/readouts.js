// The number beside a slider. ipywidgets lets it be edited, and then ignores what was typed.

const SLIDER_KEY = /\blx-slider-(\w+)/;

export function watchReadouts(root, onTyped, signal) {
  let before = "";
  const on = (type, action) => root.addEventListener(type, (event) => {
    const readout = event.target.closest(".widget-readout");
    const key = readout?.closest(".lx-field")?.className.match(SLIDER_KEY)?.[1];
    if (key) action(readout, key, event);
  }, { signal, capture: true });
  on("focusin", (readout) => (before = readout.textContent));
  on("keydown", (readout, key, event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Escape") readout.textContent = before;
    readout.blur();
  });
  on("focusout", (readout, key) => {
    const typed = readout.textContent.trim();
    readout.textContent = before; // until Python has taken the number, and moves the slider
    if (typed && typed !== before) onTyped(key, typed);
  });
}
