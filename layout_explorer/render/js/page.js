// The entry point of an exported HTML file, whose body carries the data.
import { loadBokeh } from "./bokeh.js";
import { SceneView } from "./view.js";

const fromBase64 = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const embedded = document.body.dataset;
const pageView = new SceneView(document.body, await loadBokeh(fromBase64(embedded.bokeh)));
pageView.roomForControls = 170;
pageView.show({ description: embedded.description, arrays: fromBase64(embedded.arrays), revision: 1 });
