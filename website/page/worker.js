// Python, off the page's thread, so that hovering never waits for it.
import { jsonOf } from "./assets.js";
import { inflated, loadPython } from "./python.js";

const BYTES_BETWEEN_REPORTS = 100_000;

/** The files, inflated, by name. The page hears how many bytes have come. */
async function download(sizes) {
  const total = Object.values(sizes).reduce((sum, size) => sum + size);
  let reported = -Infinity;
  const files = await inflated(Object.keys(sizes), (done) => {
    if (Math.abs(done - reported) < BYTES_BETWEEN_REPORTS) return;
    reported = done;
    postMessage({ kind: "downloading", done, total });
  });
  postMessage({ kind: "starting", text: "Starting Python" });
  return files;
}

function post(text, buffers) {
  const copies = buffers.toJs().map((bytes) => bytes.buffer);
  postMessage({ ...JSON.parse(text), buffers: copies }, copies);
}

async function start({ address, isEmbedded }) {
  const { sizes, info } = await jsonOf("manifest.json");
  const files = await download(sizes);
  const pyodide = await loadPython(files, { lockFileContents: { info, packages: {} } });
  postMessage({ kind: "starting", text: "Starting the explorer" });
  const extractDir = pyodide.pyimport("sysconfig").get_path("purelib");
  pyodide.unpackArchive(await files.packages.arrayBuffer(), "zip", { extractDir });
  const host = pyodide.pyimport("host").Host(post, address, isEmbedded);
  self.onmessage = ({ data: { message, buffers } }) => {
    try {
      const views = pyodide.toPy(buffers);
      host.receive(JSON.stringify(message), views);
      views.destroy();
    } catch (error) {
      fail(error);
    }
  };
}

function fail(error) {
  console.error(error);
  postMessage({
    kind: "failed",
    why: String(error.message ?? error)
      .trim()
      .split("\n")
      .at(-1),
  });
}

self.onmessage = ({ data }) => start(data).catch(fail);
