"""Folders as earlier releases wrote them."""

import shutil

import pytest

import sweep
from support import ROOT, tables_in
from sweep import upkeep
from sweep.folder import ResultsFolder
from sweep.report.page import write_report

CONFIGS = sorted((ROOT / "tests" / "released").glob("*/*.toml"))


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_folder_opens_whole_and_its_work_is_reused(study, config):
    shutil.copytree(config.with_suffix(""), study.out)
    before, folder = tables_in(study.out), ResultsFolder(study.out)
    assert {name: len(rows) for name, rows in sweep.load(study.out).items()} == {
        name: len(rows) for name, rows in before.items()
    }
    assert f"{len(before['cells'])} done" in "".join(upkeep.status(folder))
    write_report(folder)
    assert "Removed 0 steps" in upkeep.prune(folder)

    assert not {"ising.chain", "cascade.epoch"} & study.write(config.read_text()).missing().keys()
    assert study.run()
    after = tables_in(study.out)
    for name, rows in before.items():
        assert after[name].select(rows.column_names).equals(rows), name
