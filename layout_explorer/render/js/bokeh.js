// All that we use of BokehJS beyond its documented models. Check these when raising its version cap.
import { inflate } from "./unpack.js";

/** One BokehJS for the page, kept off `window.Bokeh` so that a user's own plots are untouched. */
export function loadBokeh(packed) {
  const loaded = (globalThis.layoutExplorerBokeh ??= new Map());
  if (!loaded.has(packed.byteLength)) {
    const run = (buffer) => {
      const holder = {};
      new Function(new TextDecoder().decode(buffer)).call(holder);
      // Bokeh looks for a CSS variable for each colour and font that it uses, and we set none.
      holder.Bokeh.require("core/visuals/visual").VisualProperties.prototype._get_css_value = () =>
        "";
      return holder.Bokeh;
    };
    loaded.set(packed.byteLength, inflate(packed).then(run));
  }
  return loaded.get(packed.byteLength);
}

/** Draw a plot in an element, and give its view. */
export async function embedPlot(Bokeh, plot, host) {
  const { Document } = Bokeh.require("document");
  const document = new Document();
  document.add_root(plot);
  const views = await Bokeh.embed.add_document_standalone(document, host);
  const view = views.get_one(plot);
  // Our fonts are in pixels, and to look this up would make the browser restyle the page.
  Object.defineProperty(view, "base_font_size", { value: null });
  return paintOnceAFrame(view);
}

/** Change several sizes with one layout, where Bokeh would lay out and paint for each. */
export function resize(view, sizes) {
  let hasChanged = false;
  view.invalidate_layout = () => (hasChanged = true);
  view.model.setv(sizes);
  delete view.invalidate_layout;
  if (hasChanged) view.invalidate_layout();
}

/** Bokeh's own throttle drops a promise when its timer is late, and `view.ready` then never settles. */
function paintOnceAFrame(view) {
  let painting = null;
  view.throttled_paint = () => {
    painting ??= new Promise(requestAnimationFrame).then(() => {
      painting = null;
      view.repaint();
    });
    return painting;
  };
  return view;
}

/** Pixels in the form that an ImageRGBA glyph takes, with no copy. */
export function imageOf(Bokeh, pixels, height, width) {
  const { Uint32NDArray } = Bokeh.require("core/util/ndarray");
  return new Uint32NDArray(pixels.buffer, [height, width]);
}

/** Where on the page a plot's frame, inside its axes, begins. */
export function frameOrigin(view) {
  const box = view.el.getBoundingClientRect();
  const frame = view.frame.bbox;
  return [box.left + frame.left, box.top + frame.top];
}

/** All of a plot's layers on one canvas. */
export const canvasOf = (view) => view.export("png").canvas;

/** Settles once the view has painted all that it was given. */
export const painted = (view) => view.ready;
