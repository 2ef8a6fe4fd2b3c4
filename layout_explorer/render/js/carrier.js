// The entry point of `widgets/carrier.py`. It leaves the parts where `carried.js` finds them.
import { renderBar } from "./bar.js";
import { Pane } from "./pane.js";
import { renderPicture } from "./picture.js";
import { loadBokeh } from "./bokeh.js";

const PANES_OF_THE_FIRST_PICTURE = 2;

function initialize({ model }) {
  const editions = (globalThis.layoutExplorerEditions ??= {});
  const edition = (editions[model.get("edition")] ??= {});
  if (edition.parts && !edition.deliver) return;
  const loading = loadBokeh(model.get("bokeh"));
  loading.then((Bokeh) => Pane.prepare(Bokeh, PANES_OF_THE_FIRST_PICTURE));
  const parts = { bar: renderBar, picture: async (context) => renderPicture(context, await loading) };
  edition.deliver?.(parts);
  edition.deliver = null;
  edition.parts = parts;
}

export default { initialize };
