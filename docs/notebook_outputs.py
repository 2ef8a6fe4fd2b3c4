"""Run the notebooks and save their pictures, so that they can be read without a kernel."""

import base64
import re
from io import BytesIO
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

WIDGET = "application/vnd.jupyter.widget-view+json"


def smaller(encoded, shown_width):
    image, stream = Image.open(BytesIO(base64.b64decode(encoded))).convert("RGB"), BytesIO()
    image.thumbnail((shown_width * 1.3, image.height), Image.Resampling.LANCZOS)
    image.quantize(256, dither=Image.Dither.NONE).save(stream, "PNG", optimize=True)
    return base64.b64encode(stream.getvalue()).decode()


def refresh(path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    notebook.metadata.pop("language_info", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            data.pop(WIDGET, None)  # dead without its kernel
            if "image/png" in data:
                data["image/png"] = smaller(
                    data["image/png"], output.metadata["image/png"]["width"]
                )
        if cell.cell_type == "code" and re.search(r"lx\.(check_answer|progress)", cell.source):
            cell.outputs, cell.execution_count = [], None
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for path in sorted(Path(__file__).parents[1].glob("notebooks/[0-9]*.ipynb")):
        refresh(path)
