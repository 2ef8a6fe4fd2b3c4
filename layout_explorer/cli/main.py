"""The command and its verbs."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

import click

from layout_explorer.cli.algebra import algebra
from layout_explorer.cli.banks import banks
from layout_explorer.cli.coalescing import coalescing
from layout_explorer.cli.compare import compare
from layout_explorer.cli.convert import convert
from layout_explorer.cli.gather import gather
from layout_explorer.cli.instructions import instruction, instructions
from layout_explorer.cli.kernel import kernel
from layout_explorer.cli.launch import app, lab
from layout_explorer.cli.layouts import check, show
from layout_explorer.cli.loops import loop
from layout_explorer.cli.mark import mark
from layout_explorer.cli.meshes import reshard
from layout_explorer.cli.tma import descriptor, tma
from layout_explorer.cli.verify import verify
from layout_explorer.cli.warps import elect


class _Command(click.Group):
    """Output that cannot be written ends in status 2, since 1 would claim a fault."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page lacks our arrows
            sys.stdout.reconfigure(errors="replace")
        try:
            return super().main(*arguments, **options)
        except OSError as error:
            _give_up(error)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:  # which click would turn into status 1
            _give_up(error)


def _give_up(error: OSError) -> None:
    with suppress(OSError):
        if not isinstance(error, BrokenPipeError):
            click.echo(f"Error: cannot write the output: {error.strerror}.", err=True)
    # Python flushes both streams once more as it exits.
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    raise SystemExit(2)


@click.group(
    cls=_Command,
    invoke_without_command=True,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
)
@click.version_option(package_name="layout-explorer")
@click.pass_context
def main(context: click.Context) -> None:
    """See, learn and debug GPU data layouts.

    With no command, opens the tour in JupyterLab.
    """
    if context.invoked_subcommand is None:
        context.invoke(lab)


for _command in (
    lab,
    app,
    mark,
    show,
    check,
    compare,
    convert,
    algebra,
    banks,
    coalescing,
    tma,
    descriptor,
    kernel,
    instruction,
    instructions,
    verify,
    elect,
    loop,
    gather,
    reshard,
):
    main.add_command(_command)
