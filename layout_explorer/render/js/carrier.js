// The entry point of `widgets/carrier.py`. It leaves the frame where `carried.js` finds it.
import { loadBokeh } from "./bokeh.js";
import { renderFrame } from "./frame.js";
import { Pane } from "./pane.js";

const PANES_OF_THE_FIRST_PICTURE = 3;

export function deliver(name, packedBokeh, styles) {
  const editions = (globalThis.layoutExplorerEditions ??= {});
  const edition = (editions[name] ??= {});
  if (edition.render && !edition.deliver) return;
  const loading = loadBokeh(packedBokeh);
  loading.then((Bokeh) => Pane.prepare(Bokeh, PANES_OF_THE_FIRST_PICTURE));
  const render = async (context) => renderFrame(context, await loading, styles);
  edition.deliver?.(render);
  Object.assign(edition, { render, deliver: null });
}

export default {
  initialize: ({ model }) => deliver(model.get("edition"), model.get("bokeh"), model.get("styles")),
};
