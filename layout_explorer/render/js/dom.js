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
  node.title = title;
  node.addEventListener("click", onClick);
  return node;
}

/** JupyterLab leaves plain keys to `node`, and still hears its own shortcuts, such as Ctrl+S. */
export function claimPlainKeys(node) {
  const claim = (event) => node.toggleAttribute("data-lm-suppress-shortcuts", !event?.ctrlKey && !event?.metaKey);
  for (const type of ["keydown", "keyup", "focusin"]) node.addEventListener(type, claim);
  claim();
}

export function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export const LABEL_FONT = "Arial, Helvetica, 'Liberation Sans', sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `100px ${LABEL_FONT}`;

/** The width of `text` in ems, with every digit as wide as 0. */
export const ems = (text) => ruler.measureText(text.replace(/\d/g, "0")).width / 100;

/** Call each handler now, and again at its event of a widget's model. Returns what undoes that. */
export function follow(model, handlers) {
  for (const [event, handler] of Object.entries(handlers)) {
    model.on(event, handler);
    handler();
  }
  return () => {
    for (const [event, handler] of Object.entries(handlers)) model.off(event, handler);
  };
}
