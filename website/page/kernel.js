// What JupyterLite's kernel takes for Pyodide. Pyodide itself only logs a wheel that fails to come,
// and goes on without it; so the wheels are fetched here, and a failure stops the kernel.
import { downloaded } from "./assets.js";
import { PYODIDE_FILES, inflated, loadPython } from "./python.js";

/** Pyodide's list of packages, with the address of each one's bytes in this browser. */
async function withWheels(folder) {
  const lock = await downloaded(`${folder}pyodide-lock.json`, (response) => response.json(), {
    cache: "no-cache",
  });
  await Promise.all(
    Object.values(lock.packages).map(async (wheel) => {
      const bytes = await downloaded(`${folder}${wheel.file_name}?${wheel.sha256}`, (response) =>
        response.blob(),
      );
      wheel.file_name = `${URL.createObjectURL(bytes)}#/${wheel.file_name}`;
    }),
  );
  return lock;
}

export async function loadPyodide({ indexURL, ...options }) {
  try {
    const [files, lock] = await Promise.all([inflated(PYODIDE_FILES), withWheels(indexURL)]);
    const pyodide = await loadPython(files, {
      ...options,
      lockFileContents: lock,
      packageBaseUrl: indexURL,
    });
    for (const wheel of Object.values(lock.packages))
      URL.revokeObjectURL(wheel.file_name.split("#")[0]);
    return pyodide;
  } catch (error) {
    new BroadcastChannel("layout-explorer:no-python").postMessage(indexURL);
    throw error;
  }
}
