"""Writing the page, and each of its figures as PNG and PDF."""

import base64
import io
import re
import warnings
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from sweep.report import default, record
from sweep.report.answer import answer_of
from sweep.report.content import Chart, Listing, Section
from sweep.report.reader import Tables
from sweep.report.results_reader import ResultsReader
from sweep.results.folder import FIGURE_LIST, REPORT, ResultsFolder, read_json, write_json

_DOTS_PER_INCH = 150
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # Names from users' files may hold "$".
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
}


def _sections(results: ResultsReader, tables: Tables) -> list[Section]:
    own = results.task.report if results.task else None
    figures = (own or default.report)(tables.as_task_sees_them()) if tables.has_results else []
    return [*answer_of(results.task, tables), *(each for each in figures if each.items)]


def _render(chart: Chart) -> tuple[dict[str, bytes], float]:
    """Return a chart as PNG and as PDF, by file ending, and its width in inches."""
    figure, files = Figure(layout="constrained"), {}
    chart.draw(figure)
    for ending, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=ending, dpi=_DOTS_PER_INCH, metadata=metadata)
        files[ending] = buffer.getvalue()
        figure.set_layout_engine("none")  # It is laid out now.
    return files, figure.get_figwidth()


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
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for number, chart in enumerate(charts, 1):
            name = "-".join([f"{number:02}", *re.findall("[a-z0-9]+", chart.title.lower())])[:60]
            files, inches = _render(chart)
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
