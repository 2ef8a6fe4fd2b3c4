// A saved notebook keeps a line on how to wake its picture, which `widgets/reruns.py` writes.

const WAY_BACK = "To wake the picture below";
const MOST_WRAPPERS = 8; // round a widget, within its output

/** Hide that line, which is the output before `root`. Returns what shows it again. */
export function hideWayBack(root) {
  let wrapper = root;
  for (let depth = 0; wrapper && depth < MOST_WRAPPERS; depth++) {
    const line = wrapper.previousElementSibling;
    if (line?.textContent.trim().startsWith(WAY_BACK)) {
      line.style.display = "none";
      return () => (line.style.display = "");
    }
    wrapper = wrapper.parentElement;
  }
  return () => {};
}
