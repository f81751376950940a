"""Writing the page, and each of its figures as PNG and PDF."""

import base64
import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2

from sweep.report import default, record
from sweep.report.answer import answer_of
from sweep.report.content import Chart, Listing, Section
from sweep.report.reader import Tables
from sweep.report.rendering import render
from sweep.report.results_reader import ResultsReader
from sweep.results.folder import FIGURE_LIST, REPORT, ResultsFolder, read_json, write_json


@contextmanager
def _collecting_no_garbage() -> Iterator[None]:
    """Spare the time of searching the figures, which are all needed until the end, for garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _sections(results: ResultsReader, tables: Tables) -> list[Section]:
    own = results.task.report if results.task else None
    figures = (own or default.report)(tables.as_task_sees_them()) if tables.has_results else []
    return [*answer_of(results.task, tables), *(each for each in figures if each.items)]


@_collecting_no_garbage()
def write_report(folder: ResultsFolder) -> str:
    """Write the page and its figures into the folder, and return where the page is."""
    results = ResultsReader(folder)
    tables = Tables(results)
    sections = [
        *_sections(results, tables),
        record.provenance(tables, results.provenance),
        record.failures(tables),
    ]
    charts = [item for section in sections for item in section.items if isinstance(item, Chart)]
    figures, written, directory = {}, [], folder.figures
    for number, (chart, (files, inches)) in enumerate(zip(charts, render(charts), strict=True), 1):
        name = "-".join([f"{number:02}", *re.findall("[a-z0-9]+", chart.title.lower())])[:60]
        for ending, data in files.items():
            directory.write(f"{name}.{ending}", data)
            written.append(f"{name}.{ending}")
        image = base64.b64encode(files["png"]).decode()
        figures[id(chart)] = {"number": number, "name": name, "image": image, "inches": inches}
    for stale in set(read_json(directory, FIGURE_LIST) or ()) - set(written):
        directory.remove(Path(stale).name)
    write_json(directory, FIGURE_LIST, written)

    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    )
    page = template.render(
        name=folder.name,
        task=results.task_name,
        counts=tables.cells.status.value_counts().to_dict(),
        sections=sections,
        figure_of=lambda item: figures.get(id(item)),
        is_listing=lambda item: isinstance(item, Listing),
    )
    folder.root.write(REPORT, page.encode())
    return f"{folder}/{REPORT}"
