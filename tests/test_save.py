import base64
import csv
import gc
import weakref
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import layout_explorer as lx
from layout_explorer.render.files import FORMATS, file_bytes
from layout_explorer.render.png import png_bytes
from layout_explorer.scene.model import Scene
from layout_explorer.scene.table import Table
from tests.helpers import broken, mma, replicated

STARTS = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF", "html": b"<!DOCTYPE html>"}
BLUE, MINT, RED = (119, 170, 221), (68, 187, 153), (209, 0, 31)
ORANGE, SLATE = (238, 136, 102), (51, 65, 92)


def colours(path):
    return {colour for _, colour in Image.open(path).convert("RGB").getcolors(2**24)}


def stamped(figure):
    """The cell labels and ticks of a figure: text by position, read along each line."""
    lines = {}
    for (piece, size, _), places in figure.artists[0].places.items():
        for x, y in places:
            lines.setdefault(round(y - 0.36 * size), []).append((x, piece))
    return ["".join(piece for _, piece in sorted(lines[y])) for y in sorted(lines)]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("thing", "summary", "header"),
    [
        pytest.param(lx.Fragment((1, 1), "0"), "A (1x1): 1 element", "element,i,j", id="single"),
        pytest.param(broken(), "A (16x8): 128 elements", "element,i,j", id="broken"),
        pytest.param(lx.shuffle_elect(96, 48), "shuffle_elect(48)", "thread,x,y", id="election"),
        pytest.param(
            lx.validate_table([1], 1, "lane_idx"), "Your table", "thread,lane_idx", id="validation"
        ),
    ],
)
def test_every_format(thing, summary, header, format, tmp_path):
    content = lx.save(thing, tmp_path / "new" / f"a.{format.upper()}").read_bytes()
    starts = STARTS | {"txt": summary.encode(), "csv": header.encode()}
    assert content.startswith(starts[format])
    if format in ("svg", "html"):
        assert summary.encode() in content


@pytest.mark.parametrize("height", [1, 32, 33, 70])
def test_pillow_reads_our_png_back(height):
    pixels = np.random.default_rng(height).integers(256, size=(height, 5, 4), dtype=np.uint8)
    image = Image.open(BytesIO(png_bytes(pixels, 144)))
    assert np.array_equal(image, pixels)
    assert image.info["dpi"] == pytest.approx((144, 144), abs=0.02)


def test_csv_is_the_table(tmp_path):
    rows = list(csv.reader(lx.save(mma(), tmp_path / "a.csv").read_text().splitlines()))
    assert rows[0] == ["element", "i", "j", "thread", "warp", "lane", "slot"]
    assert (len(rows), rows[78]) == (129, ["77", "9", "5", "6", "0", "6", "3"])
    assert len(lx.save(mma(), tmp_path / "a.csv", thread=6).read_text().splitlines()) == 5


def test_csv_words_cannot_become_formulas():
    table = Table({"word": np.arange(2), "n": np.array([-1, 2])}, {"word": ["=1+1", "ok"]})
    assert file_bytes(Scene("", "", (), table), "csv") == b"word,n\n'=1+1,-1\nok,2\n"


def test_figures_honour_colouring_isolation_and_faults(tmp_path):
    path = tmp_path / "a.png"
    assert {BLUE, MINT} <= colours(lx.save(mma(), path))
    assert {BLUE, MINT, RED} & colours(lx.save(mma(), path, colour_by="warp")) == {BLUE}
    assert {BLUE, MINT, ORANGE} & colours(lx.save(mma(), path, thread=1)) == {ORANGE}
    assert RED not in colours(lx.save(replicated(), path))
    assert "T6 V3<" in lx.save(mma(), tmp_path / "a.txt", highlight=[(9, 5)]).read_text()


def test_one_fault_survives_an_overview(tmp_path):
    fragment = lx.Fragment((1024, 1024), "i, j - (i == 500 and j == 501)")
    picture = np.array(Image.open(lx.save(fragment, tmp_path / "a.png")).convert("RGB"))
    middle = picture[len(picture) // 3 : 2 * len(picture) // 3]
    assert max(picture.shape) < 3000
    assert (middle == RED).all(axis=-1).any()


def test_names_stay_text(tmp_path):
    fragment = lx.Fragment(2, "i", name="$\\nosuch{$ </script><b> -->")
    ElementTree.parse(lx.save(fragment, tmp_path / "a.svg"))
    page = lx.save(fragment, tmp_path / "a.html").read_text()
    assert (page.count("</script>"), page.count("<b>")) == (1, 0)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def disk_full(self, content):
        self.write_text("half")
        raise OSError("disk full")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(OSError, match="disk full"):
        lx.save(mma(), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.save(mma(), "a.docx"), "End it in .png"),
        (lambda: lx.save(3, "a.png"), "Expected a layout"),
        (lambda: lx.save(mma(), "a.png", colour="x"), "colour_by"),
        (lambda: lx.save(mma(), "a.png", thread=99), "no thread 99"),
        (lambda: lx.plot_fragment_tv(mma(), formats="png,docx"), "'docx'"),
        (lambda: lx.plot_fragment_tv(mma(), colormap="nope"), "no colormap"),
        (lambda: lx.plot_fragment_tv(mma(), dpi=1e5), "Lower item_scale"),
        (lambda: lx.plot_layout(mma(), formats=[]), "formats must be"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(lx.LayoutError, match=message):
        call()


def test_a_notebook_gets_a_png_and_the_summary():

    data, _ = broken()._repr_mimebundle_()
    assert RED in colours(BytesIO(base64.b64decode(data["image/png"])))
    assert "64 slots collide" in data["text/plain"]


@pytest.mark.parametrize("plot", [lx.plot_fragment_tv, lx.plot_layout])
@pytest.mark.parametrize(
    ("formats", "endings"),
    [("all", "pdf png svg"), ("PNG, svg", "png svg"), (["pdf"], "pdf")],
)
def test_drop_in_file_names(plot, formats, endings, tmp_path):
    figure = weakref.ref(plot(lx.distribute((2, 1, 2), 2), tmp_path, "v1.2", formats=formats))
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"v1.2.{e}" for e in endings.split()
    ]
    gc.collect()
    assert figure() is None


def test_drop_in_labels():
    fragment = lx.Fragment((2, 2), "i + 2 * rep, j", replicate=2)
    assert stamped(lx.plot_fragment_tv(fragment, apply_idx_fn=lambda i, j: (j, f"${i}"))) == [
        "T0T1T2T3",
        "I0(0,$0)(0,$1)(0,$0)(0,$1)",
        "I1(1,$0)(1,$1)(1,$0)(1,$1)",
    ]
    assert stamped(lx.plot_layout(fragment, None))[:4] == [
        "col 0col 1",
        "T0/2T0/2",
        "row 0",
        "L0L1",
    ]


def test_the_drop_in_shows_both_elements_of_a_collision_and_leaves_a_hole_blank():
    assert stamped(lx.plot_fragment_tv(lx.Fragment(2, "1, 0"))) == ["T0T1", "(0)", "I0", "(1)"]


def test_a_memory_layout_in_both_views():
    text = "(2,2):(1,2)"
    assert stamped(lx.plot_layout(text, None))[1:] == ["002", "113"]
    assert stamped(lx.plot_layout(text, None, view="output"))[1:] == ["0[0,0][1,0]", "2[0,1][1,1]"]
    assert stamped(lx.plot_layout(text, None, grid_shape=(1, 4)))[1:] == ["00213"]


def test_saving_keeps_a_files_mode(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    path.chmod(0o640)
    assert lx.save(mma(), path).stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    path.write_text("old")
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anything
    with pytest.raises(PermissionError, match=r"a\.txt: it is read-only") as caught:
        lx.save(mma(), path)
    assert (isinstance(caught.value, lx.LayoutError), path.read_text()) == (True, "old")


def test_a_control_character_leaves_an_svg_well_formed(tmp_path):
    path = lx.save(lx.Fragment((2, 2), "i, j", name="\x1b[31mA"), tmp_path / "a.svg")
    assert ElementTree.parse(path).getroot().tag.endswith("svg")
    assert "\N{REPLACEMENT CHARACTER}[31mA" in path.read_text()


def test_nothing_is_cut_off_at_the_foot_of_a_figure(tmp_path):
    pixels = np.asarray(Image.open(lx.save(broken(), tmp_path / "a.png")).convert("RGB"))
    assert (pixels[-8:] == 255).all()


@pytest.mark.parametrize(("formulas", "replicas"), [("i, j", 1), ("i + 2 * rep, j", 2)])
def test_the_drop_in_marks_only_replicas(formulas, replicas, tmp_path):
    fragment = lx.Fragment((2, 2), formulas, replicate=replicas)
    lx.plot_fragment_tv(fragment, tmp_path, "a", formats="png")
    assert (SLATE in colours(tmp_path / "a.png")) == (replicas == 2)
