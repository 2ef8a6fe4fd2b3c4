"""Open the notebooks in JupyterLab, from a working folder of the user's own."""

import filecmp
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click

from layout_explorer.core.limits import MAY_COMPILE

TOUR = "00_tour.ipynb"
APP = "app.ipynb"
LOOPBACK = "127.0.0.1"
IDLE_SECONDS = 1800


def shipped_notebooks() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )


def copy_notebooks(folder: Path) -> list[Path]:
    """Copy the notebooks that `folder` lacks. Those it has may hold edits, so they stay."""
    folder.mkdir(parents=True, exist_ok=True)
    sources = sorted(shipped_notebooks().glob("*.ipynb"))
    missing = [source for source in sources if not (folder / source.name).exists()]
    return [Path(shutil.copyfile(source, folder / source.name)) for source in missing]


def trust_unedited(folder: Path) -> None:
    """JupyterLab shows no widgets in a notebook with outputs that it has not seen signed."""
    import nbformat
    from nbformat.sign import NotebookNotary

    notary = NotebookNotary()
    for source in shipped_notebooks().glob("*.ipynb"):
        if filecmp.cmp(source, folder / source.name, shallow=False):
            notary.sign(nbformat.read(source, as_version=nbformat.NO_CONVERT))
    notary.store.close()


@click.command(context_settings={"ignore_unknown_options": True})
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="layout-explorer-notebooks",
    show_default=True,
    help="Where your copies of the notebooks live.",
)
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(folder: Path, jupyter_options: tuple[str, ...]) -> None:
    """Open the tour in JupyterLab (what runs when no command is given).

    Notebooks are copied into the folder first; your edits are never overwritten.
    Other options, such as --port or --no-browser, go to JupyterLab.
    """
    try:
        copied = copy_notebooks(folder)
        trust_unedited(folder)
    except OSError as error:
        raise click.UsageError(f"Cannot copy the notebooks into {folder}: {error}") from None
    click.echo(f"Your notebooks are in {folder.resolve()} ({len(copied)} newly copied).")
    ours = [] if _sets(jupyter_options, "ip") else [f"--ip={LOOPBACK}"]
    if not _sets(jupyter_options, "root_dir|notebook[-_]dir"):  # a config file may name another
        ours.append(f"--ServerApp.root_dir={folder.resolve()}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most GPU containers
        ours.append("--allow-root")
    opening = f"--LabApp.default_url=/lab/tree/{TOUR}"
    serve([sys.executable, "-m", "jupyterlab", opening, *ours, *jupyter_options], folder)


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--ip", default=LOOPBACK, help="The address to listen on. There is no login.")
@click.option(
    "--allow-compiling",
    is_flag=True,
    help="Compile visitors' CUDA C++. It can #include, and so read, any file of this machine.",
)
@click.argument("voila_options", nargs=-1, type=click.UNPROCESSED)
def app(ip: str, allow_compiling: bool, voila_options: tuple[str, ...]) -> None:
    """Serve the explorer alone as a web page, through Voila.

    Other options, such as --port or --no-browser, go to Voila.
    """
    paths = [str(Path(__file__).parent / "app_page"), os.environ.get("JUPYTER_PATH", "")]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, paths))
    os.environ[MAY_COMPILE] = str(int(allow_compiling))
    ours = {
        "template": "layout-explorer",
        # It comes with Jupyter Notebook, and throws an error in Voila.
        "VoilaConfiguration.extension_denylist": "@jupyter-notebook/lab-extension",
        "MappingKernelManager.cull_idle_timeout": IDLE_SECONDS,
        "MappingKernelManager.cull_connected": True,  # its address keeps the state
    }
    options = [
        f"--{name}={value}"
        for name, value in ours.items()
        if not _sets(voila_options, name.rpartition(".")[2])
    ]
    command = [sys.executable, "-m", "voila", APP, f"--Voila.ip={ip}", *options, *voila_options]
    serve(command, shipped_notebooks())


def _sets(options: tuple[str, ...], setting: str) -> bool:
    return any(re.match(rf"--(\w+\.)?({setting})\b", option) for option in options)


def serve(command: list[str], folder: Path) -> None:
    """Become the server, so that signals reach it. Windows cannot replace a process."""
    os.chdir(folder)
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
