"""Programs written against a release keep working: additions pass, and losses fail."""

import inspect

import pytest

import layout_explorer as lx
from layout_explorer.cli.main import main
from tests import surface


def test_nothing_public_is_lost():
    assert sorted(surface.pinned() - set(surface.facts())) == []


@pytest.mark.parametrize("name", lx.__all__)
def test_no_released_function_needs_a_new_argument(name):
    pinned = surface.pinned()
    if inspect.isfunction(function := getattr(lx, name)) and f"lx.{name}" in pinned:
        parameters = inspect.signature(function).parameters.values()
        for position, parameter in enumerate(parameters):
            takes_any_number = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.default is parameter.empty and not takes_any_number:
                assert f"lx.{name}: argument {position} is {parameter.name}" in pinned


def test_the_pinned_surface_names_every_verb_and_export():
    expected = {f"lx.{name}" for name in lx.__all__}
    expected |= {f"layout-explorer {verb}" for verb in main.commands}
    assert expected - surface.pinned() == set(), "run make reference"
