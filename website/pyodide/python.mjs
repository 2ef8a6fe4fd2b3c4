// Runs a Python script on Pyodide, in the project's folder: node python.mjs SCRIPT [ARGUMENTS]
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

// Node would quote the line that threw, and all of Pyodide is one line.
process.on("uncaughtException", (error) => {
  console.error(error.stack);
  process.exit(1);
});

const pyodide = await loadPyodide();
pyodide.mountNodeFS("/project", fileURLToPath(new URL("../..", import.meta.url)));
pyodide.FS.chdir("/project");
pyodide.globals.set("arguments", pyodide.toPy(process.argv.slice(2)));
process.exitCode = pyodide.runPython(`
import runpy
import sys

sys.argv = arguments
sys.path.insert(0, "/project")
sys.dont_write_bytecode = True
status = 0
try:
    runpy.run_path(sys.argv[0], run_name="__main__")
except SystemExit as stop:
    status = int(stop.code or 0)
status
`);
