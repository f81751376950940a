"""The `sweep` command. Each command imports what it needs, so that `--help` answers at once."""

import gc
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sweep.core.errors import UserError
from sweep.core.interpreter import FIXED_HASHES, UTF_8, restart_with

app = typer.Typer(
    help="Parameter sweeps for influence on networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Folder = Annotated[str, typer.Argument(metavar="DIR", help="A results folder, or s3://...")]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command()
def run(
    config: Annotated[Path, typer.Argument(metavar="CONFIG", help="A TOML config.")],
    out: Annotated[
        str | None, typer.Option(help="A folder, or s3://... Default: results/<config name>.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Default: every usable CPU, once that pays. 0 never starts Ray."),
    ] = None,
    address: Annotated[
        str | None,
        typer.Option(help="A running Ray cluster. Default: RAY_ADDRESS, else a local one."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is stored and what would run.")
    ] = False,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Override a key or a parameter."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give up the folder's tables, whichever study's.")
    ] = False,
) -> None:
    """Run a config. Running it again computes only what is new."""
    from sweep.config import overrides
    from sweep.config.config import config_from
    from sweep.driver import runner

    source = overrides.overridden(config_from(config), assignments or ())
    if dry_run:
        print("\n".join(runner.dry_run(source, out or source.default_out, replace)))
    elif not runner.run(source, out or source.default_out, workers, address, replace):
        raise typer.Exit(1)


@app.command()
def init(example: Annotated[str | None, typer.Argument(metavar="[EXAMPLE]")] = None) -> None:
    """Write an example config here, or list the examples."""
    from sweep.cli.examples import list_examples, write_example

    print("\n".join(write_example(example, Path()) if example else list_examples()))


@app.command()
def graph(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A network file.")],
    nodes: Annotated[str | None, typer.Option(help="A node table to join.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any key of a [graphs.NAME] table."),
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(help="Write a summary of the blocks to this new CSV file.")
    ] = None,
    means: Annotated[
        list[str] | None,
        typer.Option("--mean", metavar="COLUMN", help="Add a node column's means to the summary."),
    ] = None,
) -> None:
    """Show what a run would read from a file, and what it would drop."""
    from sweep.cli.catalogue import describe_graph, read_named_graph

    if means and not summary:
        raise UserError("--mean adds to a summary. Name its file with --summary.")
    network = read_named_graph(file, nodes, assignments or [])
    print("\n".join(describe_graph(network)))
    if summary:
        from sweep.ising import write_summary

        write_summary(network, summary, means=means or ())
        print(f"Wrote {summary}", file=sys.stderr)


@app.command()
def query(
    folder: Folder,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="DuckDB SQL over the folder's tables.")],
    output_format: Annotated[Format, typer.Option("--format")] = Format.table,
) -> None:
    """Read results with SQL."""
    from sweep.cli.query import query
    from sweep.results.folder import ResultsFolder

    query(ResultsFolder(folder), sql, output_format)


@app.command()
def report(folder: Folder) -> None:
    """Write DIR/report.html, and its figures as PNG and PDF."""
    gc.disable()  # The libraries that it imports are many objects, and no garbage.
    from sweep.report.page import write_report
    from sweep.results.folder import ResultsFolder

    print(write_report(ResultsFolder(folder)))


@app.command()
def status(folder: Folder) -> None:
    """Show how many cells are done, failed and pending."""
    from sweep.cli.upkeep import status
    from sweep.results.folder import ResultsFolder

    print("\n".join(status(ResultsFolder(folder))))


@app.command()
def prune(
    folder: Folder,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be removed, and remove nothing.")
    ] = False,
) -> None:
    """Remove stored work that neither the config file nor the last run in DIR needs."""
    from sweep.cli.upkeep import prune
    from sweep.results.folder import ResultsFolder

    print(prune(ResultsFolder(folder), dry_run), file=sys.stdout if dry_run else sys.stderr)


@app.command()
def share(
    folder: Folder,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A new folder, or s3://...")],
    smallest_group: Annotated[
        int, typer.Option(min=2, help="Blocks of fewer people than this are left out.")
    ] = 5,
) -> None:
    """Copy the results without anything about a single person, and without secrets."""
    from sweep.cli.share import share
    from sweep.results.folder import ResultsFolder

    print("\n".join(share(ResultsFolder(folder), ResultsFolder(out), smallest_group)))


@app.command()
def tasks(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the tasks, or show the parameters and tables of one."""
    from sweep.cli.catalogue import describe_task, list_tasks

    print("\n".join(describe_task(name) if name else list_tasks()))


def main() -> None:
    settings = FIXED_HASHES if sys.argv[1:2] == ["run"] else {}
    if sys.getfilesystemencoding() == "ascii":  # Ids and file names are often not ASCII.
        settings = settings | UTF_8
    restart_with(settings)
    gc.set_threshold(200_000)  # Python's 700 would go over the libraries again and again at import.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app()
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the last collections, at exit.
