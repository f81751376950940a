"""What hedged seeds keep in their worst scenario, and how long they take to plan."""

import tempfile

import sweep
from cascade_cases import graph_table
from sweep.config.config import config_from
from sweep.core.steps import upstream
from sweep.driver.progress import console
from sweep.planning.plan import Plan
from sweep.results.folder import ResultsFolder

WIDE = {"model": ["ic", "wc"], "p": [0.01, 0.03, 0.1, 0.2]}
CASES = [
    *((name, WIDE) for name in ("pgp", "politician", "ego-facebook")),
    ("public-figure", {"p": [0.005, 0.02, 0.08]}),
    ("deezer-europe", {"model": ["ic", "lt"], "p": [0.05, 0.15, 0.4]}),
]


def run(name: str, seeds: int, table: str, axes: dict) -> tuple[dict, float]:
    """Return the results, and the seconds of all the steps that lead to a plan."""
    config = {"task": "cascade.front", "graphs": {name: graph_table(name)}, table: axes}
    config["params"] = {"max_seeds": seeds, "simulations": 8192}
    with tempfile.TemporaryDirectory() as out:
        results = dict(sweep.run(config, out, workers=0))
        steps = next(Plan(config_from(config)).windows()).steps
        choices = upstream(step for step in steps if step.kind.name == "cascade.greedy")
        store = ResultsFolder(out).open_store()
        return results, sum(store.seconds_of(step.key) for step in choices)


def main() -> None:
    console.quiet = True
    run("pgp", 2, "uncertain", WIDE)  # This loads the kernels.
    for name, axes in CASES:
        for seeds in (10, 50):
            hedged, seconds = run(name, seeds, "uncertain", axes)
            ratio = seconds / run(name, seeds, "grid", axes)[1]
            rows, baselines = hedged["scenarios"].set_index("scenario"), hedged["baselines"]
            connected = baselines.query("baseline == 'best connected'").set_index("scenario").spread
            print(
                f"{name}, {seeds} seeds: the least share is {rows.share.min():.3f}, and for the "
                f"best connected {(connected / rows.best_gain).min():.2f}; {seconds:.1f} s, which "
                f"is {ratio:.2f} times that of a plan for each scenario",
                flush=True,
            )


if __name__ == "__main__":
    main()
