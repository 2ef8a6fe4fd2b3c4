// The entry point of an exported HTML file, whose body carries the data.
import { loadBokeh } from "./bokeh.js";
import { followTheme } from "./theme.js";
import { SceneView } from "./view.js";

const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const embedded = document.body.dataset;
const firstChooser = JSON.parse(embedded.description).chooser;
let pageRevision = 0;

function showOnPage(description, arrays) {
  pageView.show({ description, arrays: fromBase64(arrays), revision: ++pageRevision });
}

/** Each choice has a scene of its own, except that they share the first one's table and listing. */
function showChoice({ choice }) {
  if (choice === undefined) return;
  const scenes = document.querySelectorAll("template");
  const { description, arrays, heading } = scenes[Math.min(choice, scenes.length - 1)].dataset;
  const chooser = { ...firstChooser, chosen: choice, heading };
  pageView.select({});
  showOnPage(JSON.stringify({ ...JSON.parse(description), chooser }), arrays);
}

const pageView = new SceneView(
  document.body,
  await loadBokeh(fromBase64(embedded.bokeh)),
  showChoice,
);
followTheme(document.body, true, () => pageView.restyle());
showOnPage(embedded.description, embedded.arrays);
