"""The command and its verbs."""

import click

from layout_explorer.cli.banks import banks
from layout_explorer.cli.hardware import instruction, instructions, verify
from layout_explorer.cli.launch import app, lab
from layout_explorer.cli.layouts import check, show
from layout_explorer.cli.notations import compare, convert
from layout_explorer.cli.questions import gather, loop, reshard
from layout_explorer.cli.warps import elect


@click.group(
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
    show,
    check,
    compare,
    convert,
    banks,
    instruction,
    instructions,
    verify,
    elect,
    loop,
    gather,
    reshard,
):
    main.add_command(_command)
