"""Lets the examples in docstrings and docs run as tests."""

import doctest
import re
from importlib.util import find_spec

import numpy as np
import pytest

import layout_explorer as lx
from layout_explorer.course.progress import solved_in_this_kernel

_COMPILES = re.compile(r"CUDA transpose")


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace, monkeypatch):
    if isinstance(getattr(request.node, "dtest", None), doctest.DocTest):
        if _COMPILES.search(request.node.dtest.docstring) and not find_spec("cuda"):
            pytest.skip("NVIDIA builds its compiler for Linux and Windows alone.")
        solved_in_this_kernel.clear()
        doctest_namespace.update(lx=lx, np=np)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
