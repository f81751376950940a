"""Folders as earlier releases wrote them."""

import shutil

import pandas as pd
import pytest

import sweep
from support import ROOT, tables_in
from sweep.cli import upkeep
from sweep.cli.share import share
from sweep.report.page import write_report
from sweep.results.folder import ResultsFolder

CONFIGS = sorted((ROOT / "tests" / "released").glob("*/*.toml"))


@pytest.fixture(params=CONFIGS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def released(request, study):
    shutil.copytree(request.param.with_suffix(""), study.out)
    return study.write(request.param.read_text())


def test_a_released_folder_opens_whole(released):
    folder, loaded = ResultsFolder(released.out), sweep.load(released.out)
    files = {path.stem: pd.read_parquet(path) for path in released.out.glob("*.parquet")}
    assert loaded.keys() == files.keys()
    for name, rows in files.items():
        pd.testing.assert_frame_equal(loaded[name], rows)
    assert f"{len(files['cells'])} done" in "".join(upkeep.status(folder))
    assert "Removed 0 steps" in upkeep.prune(folder)

    write_report(folder)
    assert "<img" in (released.out / "report.html").read_text()
    share(folder, copy := ResultsFolder(released.folder / "copy"), smallest_group=5)
    write_report(copy)
    assert len(sweep.load(released.folder / "copy").cells) == len(files["cells"])


def test_a_released_folder_takes_its_config_again(released):
    """What is computed anew may differ, because steps may have new versions."""
    before = tables_in(released.out)
    assert released.run()
    after = tables_in(released.out)
    assert after.keys() >= before.keys()
    assert len(after["cells"]) == len(before["cells"])
