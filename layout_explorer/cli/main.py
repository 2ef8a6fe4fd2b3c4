"""The command and its verbs."""

import click

from layout_explorer.cli.launch import lab


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="layout-explorer")
@click.pass_context
def main(context: click.Context) -> None:
    """See, learn and debug GPU data layouts.

    With no command, opens the tour in JupyterLab.
    """
    if context.invoked_subcommand is None:
        context.invoke(lab)


main.add_command(lab)
