// Light or dark, as the page around us is. No two hosts say which in the same way, but all colour their text.

const MID_GREY = 3 * 128;
const PREFERENCE = "(prefers-color-scheme: dark)";

function hasLightText(node) {
  const pixel = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  pixel.fillStyle = getComputedStyle(node).color;
  pixel.fillRect(0, 0, 1, 1);
  const [red, green, blue] = pixel.getImageData(0, 0, 1, 1).data;
  return red + green + blue > MID_GREY;
}

/** Keep `data-theme` on `root`, which is on the page. A page of our own follows the system. Returns what ends that. */
export function followTheme(root, isOwnPage, onChange) {
  const stopping = new AbortController();
  const system = matchMedia(PREFERENCE);
  const apply = () => {
    const isDark = isOwnPage ? system.matches : hasLightText(root.parentElement ?? document.body);
    const theme = isDark ? "dark" : "light";
    if (root.dataset.theme === theme) return;
    root.dataset.theme = theme;
    onChange();
  };
  const watching = new MutationObserver(apply);
  for (const node of [document.documentElement, document.body])
    watching.observe(node, { attributes: true });
  system.addEventListener("change", apply, { signal: stopping.signal });
  // JupyterLab names a theme before its style sheet has come.
  document.addEventListener("load", apply, { signal: stopping.signal, capture: true });
  apply();
  return () => {
    watching.disconnect();
    stopping.abort();
  };
}
