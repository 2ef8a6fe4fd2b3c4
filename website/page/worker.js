// Python, off the page's thread, so that hovering never waits for it.
import { asset, fetched } from "./assets.js";

const BYTES_BETWEEN_REPORTS = 100_000;

/** The files, inflated, by name. The page hears how many bytes have come. */
function download(sizes) {
  const total = Object.values(sizes).reduce((sum, size) => sum + size);
  let done = 0;
  let reported = -Infinity;
  const counting = () => new TransformStream({
    transform(chunk, stream) {
      done += chunk.length;
      if (done - reported >= BYTES_BETWEEN_REPORTS) {
        reported = done;
        postMessage({ kind: "downloading", done, total });
      }
      if (done === total) postMessage({ kind: "starting", text: "Starting Python" });
      stream.enqueue(chunk);
    },
  });
  const inflated = async (name) => {
    const { body } = await fetched(`${name}.bin`);
    return new Response(body.pipeThrough(counting()).pipeThrough(new DecompressionStream("gzip"))).blob();
  };
  return Promise.all(Object.keys(sizes).map(async (name) => [name, await inflated(name)])).then(Object.fromEntries);
}

const addressOf = (blob, type) => URL.createObjectURL(new Blob([blob], { type }));

async function loadPython(files, info) {
  const { loadPyodide } = await import(asset("pyodide.js"));
  const runtime = await import(addressOf(files.runtime, "text/javascript"));
  return loadPyodide({
    // Pyodide adds the file's name to this, and a fragment is no part of a request.
    indexURL: `${addressOf(files.wasm, "application/wasm")}#`,
    createPyodideModule: runtime.default,
    stdLibURL: addressOf(files.library, "application/zip"),
    lockFileContents: { info, packages: {} },
  });
}

function post(text, buffers) {
  const copies = buffers.toJs().map((bytes) => bytes.buffer);
  postMessage({ ...JSON.parse(text), buffers: copies }, copies);
}

async function start(address) {
  const { sizes, info } = await (await fetched("manifest.json")).json();
  const files = await download(sizes);
  const pyodide = await loadPython(files, info);
  postMessage({ kind: "starting", text: "Starting the explorer" });
  const extractDir = pyodide.pyimport("sysconfig").get_path("purelib");
  pyodide.unpackArchive(await files.packages.arrayBuffer(), "zip", { extractDir });
  const host = pyodide.pyimport("host").Host(post, address);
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
  postMessage({ kind: "failed", why: String(error.message ?? error).trim().split("\n").at(-1) });
}

self.onmessage = ({ data }) => start(data.address).catch(fail);
