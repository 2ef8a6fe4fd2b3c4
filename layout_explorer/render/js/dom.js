// Strings always become text nodes here, so nothing that a user typed is ever read as markup.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

export function button(className, content, title, onClick) {
  const node = element("button", className, ...[content].flat());
  node.type = "button";
  if (title) node.title = title;
  node.addEventListener("click", onClick);
  return node;
}

/** JupyterLab leaves plain keys, and those that edit text, to `node`, and still hears its own shortcuts, such as Ctrl+S. */
export function claimPlainKeys(node) {
  const isForTheHost = (event) =>
    (event.ctrlKey || event.metaKey) && !/^(a|c|v|x|y|z|Enter|Arrow.*)$/i.test(event.key);
  // It is the focused element that needs the attribute: some shortcuts are bound to `:focus` itself.
  const claim = (event) =>
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !isForTheHost(event));
  for (const type of ["keydown", "keyup", "focusin"]) node.addEventListener(type, claim);
}

export function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const icon = (path) =>
  svgElement("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, svgElement("path", { d: path }));

/** A child that stays is not moved, which would take the focus from it. */
export function setChildren(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach(
    (child, place) =>
      parent.children[place] === child ||
      parent.insertBefore(child, parent.children[place] ?? null),
  );
}

/** Whether the browser allowed it. */
export const copyText = async (text) =>
  navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );

/** For what scrolls, so that the keyboard can reach it. */
export function scroller(className, label, ...children) {
  return Object.assign(element("div", className, ...children), {
    tabIndex: 0,
    role: "group",
    ariaLabel: label,
  });
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const LABEL_FONT = "Arial, Helvetica, 'Liberation Sans', sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${LABEL_FONT}`;

/** The width of `text` in ems, with every digit as wide as 0. */
export const ems = (text) => ruler.measureText(text.replace(/\d/g, "0")).width / 100;
