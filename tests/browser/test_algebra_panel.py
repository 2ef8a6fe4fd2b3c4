from playwright.sync_api import expect

from tests.texts import PARTITION

OPERAND, RESULT = 0, 1
RULERS_ARE_INKED = """(view) => view.frames.map(({ panes: [{ margins: { canvas, context } }] }) =>
  canvas.width > 0 && context.getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""


def test_a_divide_links_a_tile_to_its_column(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.tab("Algebra")
    explorer.set("CuTe expression", "zipped_divide((4,6):(6,1), (2,3))")
    expect(explorer.part("summary")).to_contain_text("= ((2,3),(2,2)):((6,1),(12,3))")
    explorer.hover(RESULT, 3, 2)
    expect(explorer.part("tooltip")).to_contain_text("Result((1,1),(0,1)) = 10")
    assert explorer.lit(OPERAND) == {(1, 4)}
    assert explorer.lit(OPERAND, "faint") == {(0, 3), (0, 4), (0, 5), (1, 3), (1, 5)}
    assert explorer.lit(RESULT, "faint") == {(row, 2) for row in (0, 1, 2, 4, 5)}
    assert explorer.view(RULERS_ARE_INKED) == [False, True]

    explorer.set("CuTe expression", "A = (4,8):(8,1)\ncoalesce(composition(A, (4,2):(2,16)))")
    explorer.slide("Step", "ArrowLeft")
    explorer.hover(0, 1, 1)
    expect(explorer.part("tooltip")).to_contain_text("B(5) = 18, and then A(18) = 20")
    assert (explorer.lit(1), explorer.lit(2)) == ({(2, 4)}, {(1, 1)})

    explorer.press("Send to Fragment")
    expect(explorer.part("summary")).to_contain_text("in memory: 8 elements")


def test_a_block_of_source_asks_for_its_parameters_and_draws_a_partition(notebook):
    explorer = notebook("lx.explore()").explorer()
    explorer.tab("Algebra")
    explorer.type("CuTe expression", PARTITION.replace("_32, _32", "Int<kRows>, _32"))
    explorer.set("Open values", "kRows=32")
    expect(explorer.part("summary")).to_contain_text("((2,2,2),2,2):((1,256,8),512,16)")
    explorer.hover(RESULT, 2, 1)
    assert explorer.lit(OPERAND) == {(25, 2)}
