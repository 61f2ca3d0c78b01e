"""Commands that start the app."""

from pathlib import Path

import click

from kbert_core import launcher
from kbert_core.cli.common import project_argument

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: the first free one from 8501."
)
browser_option = click.option("--no-browser", is_flag=True, help="Print the link without opening it.")


@click.command()
@project_argument
@port_option
@browser_option
def serve(folder: Path, port: int | None, no_browser: bool) -> None:
    """Open the app on PROJECT, and print its secret link."""
    from annotations.store.project import Project

    launcher.serve(Project.open(folder, create=True).folder, port=port, open_browser=not no_browser)


@click.command()
@click.argument(
    "folder", metavar="[PROJECT]", required=False, type=click.Path(file_okay=False, path_type=Path)
)
@port_option
@browser_option
def demo(folder: Path | None, port: int | None, no_browser: bool) -> None:
    """Make a project of synthetic transplant biopsy reports, and open it. Your work on it is kept."""
    from platformdirs import user_data_path

    from annotations.demo import open_demo

    project = open_demo(folder or user_data_path("kbert-studio") / "demo")
    click.echo(f"The demo project is in {project.folder}", err=True)
    launcher.serve(project.folder, port=port, open_browser=not no_browser)
