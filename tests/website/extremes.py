"""What each panel shows for numbers near and past 32 bits. numpy's plain integers are that narrow
on WebAssembly, and they overflow in silence, so its answers are compared with a 64-bit Python's.
"""

import json
import random
import re
import sys
import zlib
from dataclasses import replace

from tests.website.on_wasm import PACKAGES

LARGE = (46_341, 65_536, 2**24, 2**27, 2**29, 2**30, 2**31 - 32, 2**31 - 1, 2**31, 2**32, 2**40)


def starts():
    """A panel's name and state, for each example and for each sample of a notation."""
    from layout_explorer.panels import algebra, coalescing, gather, loops, meshes, states, tma
    from tests.kernels import ir
    from tests.samples import SAMPLES

    for module in (algebra, coalescing, gather, loops, meshes, tma):
        for state in module.EXAMPLES.values():
            yield module.__name__.rpartition(".")[2], state
    for name in states.PANEL_NAMES:
        yield name, getattr(states.Panels(), name)
    for sample in SAMPLES.values():
        paste = states.Source(sample.text, shape="x".join(map(str, sample.shape or ())))
        yield "fragment", states.FragmentState(paste=paste, notations=True)
    formulas = {"own_formulas": True, "thread_formula": "i * 4 + j // 2", "slot_formula": "j % 2"}
    yield "fragment", states.FragmentState(notations=True, **formulas)
    yield "kernel", states.KernelState(dump=ir.STRIDED_COPY, args="n=1024, stride=1")
    yield "tma", states.TmaState(at="0, 0", shared_address="1024", global_address="0")
    yield "banks", states.BanksState(swizzle="3, 3, 3", padding="8")


def texts_of(state, prefix=""):
    for name, value in vars(state).items():
        if isinstance(value, str) and re.search(r"\d", value) and name not in ("example", "arch"):
            yield prefix + name, value
        elif hasattr(value, "text"):
            yield from texts_of(value, f"{prefix}{name}.")


def cases(each):
    """`each` changes of one number, for each start."""
    from layout_explorer.panels.states import CompareState, Source, with_value

    chance = random.Random(0)
    for panel, state in starts():
        spots = [
            (key, text, found)
            for key, text in texts_of(state)
            for found in re.finditer(r"(?<![a-zA-Z\d])\d+(?![a-wyzA-Z\d])", text)
        ]
        for key, text, found in chance.choices(spots, k=each) if spots else ():
            changed = f"{text[: found.start()]}{chance.choice(LARGE)}{text[found.end() :]}"
            yield f"{panel}.{key} = {changed}", panel, with_value(state, key, changed)
    wide = CompareState(Source("Fragment((256, 256), 'i * 256 + j, 0')"))
    yield "compare", "compare", replace(wide, second=Source("Fragment((256, 256), '0, i*256 + j')"))


def answer(panel, state):
    from layout_explorer.panels.session import rules_of
    from layout_explorer.render import browser

    outcome = rules_of(panel).examine(state)
    if outcome.scene is None:
        return outcome.problem
    description, arrays = browser.pack(outcome.scene)
    scene = json.loads(description)
    del scene["styles"]  # the marks' corners, whose cosines differ in the last place
    if scene["deflated"]:
        arrays = zlib.decompress(arrays)
    notes = [note.message for note in outcome.scene.notes]
    checksums = [zlib.crc32(json.dumps(scene).encode()), zlib.crc32(arrays)]
    return repr([outcome.scene.summary, notes, outcome.lines, checksums])


def answers(each):
    return {title: answer(panel, state) for title, panel, state in cases(each)}


if __name__ == "__main__":
    sys.path.append(PACKAGES)
    print(json.dumps(answers(int(sys.argv[1]))))
