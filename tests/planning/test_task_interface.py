"""The task on the manual's page about the interface, installed as that page says."""

import re

from support import ROOT


def test_the_manual_s_task_runs(study, monkeypatch, capsys):
    page = (ROOT / "docs" / "task-interface.md").read_text()
    (study.folder / "percolation.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    installed = study.folder / "percolation-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: percolation\nVersion: 1")
    entry = "[influence_sweep.tasks]\npercolation = percolation:TASK"
    (installed / "entry_points.txt").write_text(entry)
    monkeypatch.syspath_prepend(study.folder)

    graph = "graphs.g.sbm = { sizes = [200], coupling = [[12]] }"
    assert study.write(f'task = "percolation"\nreplicates = 2\n{graph}\ngrid.loss = [0, 1]').run()
    assert study.table("components").largest.tolist() == [200, 200, 1, 1]
    assert re.search(r"largest +200 +loss=0 +1 +loss=1", capsys.readouterr().err)
