"""What the cascade tasks say at the end of a run."""

import re

import numpy as np
import pandas as pd
import pytest

from sweep_tasks.cascade.spread_answer import over_replicates
from sweep_tasks.numerics.estimates import mean_and_error


@pytest.mark.parametrize("simulations", [1, 50])
def test_pooled_replicates_equal_one_long_replicate(simulations):
    sizes = np.random.default_rng(1).poisson(5, (4, simulations))
    common = {"cell_id": "a", "simulations": simulations, "spread_se": np.nan}
    cell = over_replicates(
        pd.DataFrame(common | mean_and_error("spread", each) for each in sizes)
    ).loc["a"]
    expected = mean_and_error("spread", sizes.ravel()) | {"cascades": sizes.size}
    assert cell.to_dict() == pytest.approx(expected)


def test_spread_names_no_best_p_and_a_shared_copy_has_a_report(study):
    study.write(
        """task = "cascade.spread"
        replicates = 2
        graphs.path.path = "path.txt"
        grid = { p = [0, 1], seed_nodes = [["Ann", "Bo"]] }""",
        path_txt="Ann Bo\nBo Cy\nCy Di\n",
    )
    run = study.command_run("--workers", 0)
    printed = " ".join((run.stdout + run.stderr).split())
    assert "from 2.0 nodes on average, at p=0, to 4.0, at p=1" in printed
    assert "p=0 2.0 (95% interval 2.0 to 2.0) p=1 4.0 (95% interval 4.0 to 4.0)" in printed

    assert study.command("share", study.out, "copy").returncode == 0
    assert study.command("report", "copy").returncode == 0
    page = (study.folder / "copy" / "report.html").read_text()
    assert "The spread in each cell" in page
    assert "Ann" not in re.sub(r'"data:.*?"', "", page)  # An image's code can spell anything.
