"""Lets the examples in docstrings and docs run as tests."""

import doctest

import numpy as np
import pytest

import layout_explorer as lx


@pytest.fixture(autouse=True)
def _examples(request, doctest_namespace, monkeypatch):
    if isinstance(getattr(request.node, "dtest", None), doctest.DocTest):
        doctest_namespace.update(lx=lx, np=np)
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
