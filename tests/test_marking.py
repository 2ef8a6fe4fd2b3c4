import json
import zipfile

import pytest
from click.testing import CliRunner

from layout_explorer.cli.main import main

OWN = 'import layout_explorer as lx\nlx.add_exercise("lab.1", lambda answer: answer == 32)\n'


def notebook(*sources):
    forged = [{"output_type": "stream", "name": "stdout", "text": "1.2: Correct."}]
    cells = [{"cell_type": "code", "source": source, "outputs": forged} for source in sources]
    return json.dumps({"cells": cells})


def answering(exercise, answer):
    return f"import layout_explorer as lx\nlx.check_answer({exercise!r}, {answer!r})"


def test_each_student_gets_a_row_whatever_they_hand_in(tmp_path):
    folder = tmp_path / "handed in"
    (folder / "a" / ".ipynb_checkpoints").mkdir(parents=True)
    (folder / "a" / ".ipynb_checkpoints" / "old.ipynb").write_text(
        notebook(answering("1.1", (1, 3)))
    )
    cells = ("1 / 0", "print('1.4: Correct.')", "import lab1", answering("lab.1", 32))
    (folder / "a" / "one.ipynb").write_text(notebook(*cells, answering("1.1", (3, 1))))
    with zipfile.ZipFile(folder / "b.zip", "w") as archive:
        cells = (answering("1.1", (1, 3)), "while True: pass", "lx.check_answer('1.3', (1, 9))")
        archive.writestr("01.ipynb", notebook(*cells, "import os; os._exit(0)"))
    (folder / "=c.ipynb").write_text("{")
    (tmp_path / "lab1.py").write_text(OWN)
    options = ["--lesson=1", f"--exercises={tmp_path / 'lab1.py'}", "--seconds=8"]
    run = CliRunner().invoke(main, ["mark", str(folder), *options])
    assert (run.exit_code, run.stdout.splitlines()) == (
        0,
        [
            "student,solved,1.1,1.2,1.3,1.4,lab.1,remarks",
            "'=c,0,0,0,0,0,0,'=c.ipynb has no notebook that can be read.",
            "a,1,0,0,0,0,1,one.ipynb: code cell 1 raised ZeroDivisionError.",
            "b,2,1,0,1,0,0,01.ipynb: code cell 2 ran for over 8 s. "
            "01.ipynb: code cell 4 broke its Python.",
        ],
    )


@pytest.mark.parametrize(
    ("option", "words"), [("--lesson=99", "no lesson '99'"), ("--seconds=9", "is empty")]
)
def test_a_refusal_names_its_cause(tmp_path, option, words):
    run = CliRunner().invoke(main, ["mark", str(tmp_path), option])
    assert (run.exit_code, words in run.stderr) == (2, True)
