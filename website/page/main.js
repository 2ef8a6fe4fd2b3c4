// The front page. It draws a picture at once, and swaps the explorer in when Python is ready.
import "../../layout_explorer/render/js/tokens.css";
import "../../layout_explorer/render/js/scene.css";
import "../../layout_explorer/render/js/words.css";
import "../../layout_explorer/render/js/listing.css";
import "./page.css";
import { loadBokeh } from "../../layout_explorer/render/js/bokeh.js";
import { followTheme } from "../../layout_explorer/render/js/theme.js";
import { SceneView } from "../../layout_explorer/render/js/view.js";
import { asset, downloaded, jsonOf } from "./assets.js";
import { Host } from "./host.js";

const isEmbedded = new URLSearchParams(location.search).has("embed");
const byId = (id) => document.getElementById(id);
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/** With no `fraction`, the bar says only that work is going on. */
function showStage(text, fraction) {
  const bar = byId("waiting").querySelector("progress");
  byId("stage").textContent = text;
  if (fraction === undefined) bar.removeAttribute("value");
  else bar.value = fraction;
}

function stop(why) {
  byId("waiting").hidden = true;
  byId("why").textContent = why;
  byId("stopped").hidden = false;
  byId("live").inert = true;
}

async function drawPreview(packedBokeh) {
  const { description, arrays } = await jsonOf("picture.json");
  const view = new SceneView(byId("preview"), await loadBokeh(packedBokeh));
  view.show({ description, arrays: Uint8Array.from(arrays), revision: 0 });
  byId("meanwhile").textContent = /state[=%]/.test(location.hash)
    ? "The picture below is only an example. The view in your link will replace it."
    : "Meanwhile, hover over the picture: each cell of the tile lights up the thread and slot that hold it.";
  return view;
}

function firstDrawn(root) {
  return new Promise((resolve) => {
    const look = () =>
      root.querySelector(".lx-scene[data-revision], .lx-message")
        ? resolve()
        : requestAnimationFrame(look);
    look();
  });
}

async function goLive(host, preview) {
  host.display(byId("live"), (await preview).Bokeh);
  await firstDrawn(byId("live"));
  (await preview).dispose();
  byId("preview").remove();
  byId("waiting").hidden = true;
}

function startPython(preview) {
  const worker = new Worker(asset("worker.js"), { type: "module" });
  const host = new Host(worker);
  const hear = async (message) => {
    switch (message.kind) {
      case "downloading":
        return showStage(
          `Downloading Python: ${megabytes(message.done)} of ${megabytes(message.total)} MB`,
          message.done / message.total,
        );
      case "starting":
        return showStage(message.text);
      case "ready":
        return goLive(host, preview);
      case "failed":
        return stop(
          `The explorer has stopped, so what it shows may be out of date. ${message.why}`,
        );
      default:
        return host.hear(message);
    }
  };
  worker.addEventListener("message", ({ data }) => hear(data).catch(cannotStart));
  worker.addEventListener("error", () => cannotStart(new Error("Its worker did not load.")));
  worker.postMessage({ address: location.hash, isEmbedded });
}

function cannotStart(error) {
  stop(`The explorer could not start. ${error.message}`);
}

async function start() {
  document.body.classList.toggle("embedded", isEmbedded);
  followTheme(document.body, true, () =>
    document.querySelector("#preview .lx-scene")?.sceneView.restyle(),
  );
  byId("reload").addEventListener("click", () => location.reload());
  showStage("Loading the first picture");
  // Python's megabytes wait for this, so that they do not hold the picture up on a slow line.
  const packedBokeh = new Uint8Array(
    await downloaded(asset("bokeh.bin"), (response) => response.arrayBuffer()),
  );
  startPython(drawPreview(packedBokeh));
}

start().catch(cannotStart);
