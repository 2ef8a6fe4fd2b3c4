// The Upload buttons. Each one's class names the box that it fills, as in lx-upload-first-text.
import { element } from "./dom.js";

const MOST_BYTES = 10_000_000; // Jupyter's server drops a connection that carries over 10 MiB at once
const UPLOAD_CLASS = "lx-upload-";

export function watchUploads(root, deliver, refuse, signal) {
  root.addEventListener("click", (event) => {
    const name = [...(event.target.closest("button")?.classList ?? [])].find((name) => name.startsWith(UPLOAD_CLASS));
    if (!name) return;
    const chooser = element("input");
    chooser.type = "file";
    chooser.addEventListener("change", async () => {
      const [file] = chooser.files;
      if (file.size > MOST_BYTES) return refuse();
      deliver(name.slice(UPLOAD_CLASS.length).replaceAll("-", "."), await file.arrayBuffer());
    });
    chooser.click();
  }, { signal });
}
