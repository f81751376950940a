"""From charts to the bytes of their files. That is most of a report's time, so cores share it."""

import io
import multiprocessing
import sys
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import matplotlib
from matplotlib.backends import backend_agg, backend_pdf  # noqa: F401 (Once, for all processes.)
from matplotlib.figure import Figure

from sweep.core.allocation import usable_cpus
from sweep.report.content import Chart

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

# In a forked process, the charts that it inherited. They cannot be sent.
_inherited: list[Chart] = []


class Rendered(NamedTuple):
    files: dict[str, bytes]  # By file ending.
    inches: float  # Its width.


def _rendered(chart: Chart) -> Rendered:
    figure = Figure(dpi=_DOTS_PER_INCH, layout="constrained")
    backend_agg.FigureCanvasAgg(figure)
    chart.draw(figure)
    # Laid out once and for all, or each file would begin with a trial drawing.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
    files = {}
    for ending, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        buffer = io.BytesIO()
        figure.savefig(buffer, format=ending, metadata=metadata)
        files[ending] = buffer.getvalue()
    return Rendered(files, figure.get_figwidth())


def _render_inherited(position: int) -> Rendered:
    return _rendered(_inherited[position])


def _render_all(charts: Sequence[Chart]) -> list[Rendered]:
    processes = min(usable_cpus(), len(charts) // 2)
    # A fork is not safe on other systems, nor while another thread may hold a lock.
    if processes < 2 or sys.platform != "linux" or threading.active_count() > 1:
        return [*map(_rendered, charts)]
    # Python warns of the idle threads of Arrow, which starts new ones in a forked process.
    warnings.filterwarnings("ignore", ".* is multi-threaded, use of fork", DeprecationWarning)
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(processes, context, _inherited.extend, (charts,)) as pool:
        return [*pool.map(_render_inherited, range(len(charts)))]


def render(charts: Sequence[Chart]) -> list[Rendered]:
    """Return each chart as PNG and as PDF."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return _render_all(charts)
