// A saved notebook keeps a line on how to wake its picture, which `widgets/reruns.py` writes.

const WAY_BACK = "To wake the picture below";
const MOST_WRAPPERS = 8; // round a widget, within its output

/** What stands just before `root`, and before each of its wrappers. */
function neighboursOf(root) {
  const neighbours = [];
  let wrapper = root;
  for (let depth = 0; wrapper && depth < MOST_WRAPPERS; depth++) {
    if (wrapper.previousElementSibling) neighbours.push(wrapper.previousElementSibling);
    wrapper = wrapper.parentElement;
  }
  return neighbours;
}

/** Hide that line, which is the output before `root`. Returns what shows it again. */
export function hideWayBack(root) {
  const neighbours = neighboursOf(root);
  let line = null;
  const hide = () => {
    line ??= neighbours.find((each) => each.textContent.trim().startsWith(WAY_BACK));
    if (line) line.style.display = "none";
  };
  // JupyterLab fills a text output in later, and so it may still be empty.
  const filling = new MutationObserver(hide);
  for (const empty of neighbours.filter((each) => !each.textContent)) {
    filling.observe(empty, { childList: true, subtree: true });
  }
  hide();
  return () => {
    filling.disconnect();
    if (line) line.style.display = "";
  };
}
