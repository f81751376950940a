"""Whole runs of `cascade.front`, start-up included: the paper's protocol, and islands."""

from cascade_cases import GRAPHS
from common import CONFIGS, sweep_run

ISLANDS = """task = "cascade.front"
graphs.brightkite = {{ url = "{graph.url}", sha256 = "{graph.sha256}" }}
[params]
method = "nsga2"
model = "wc"
islands = 2
generations = {generations}
front_points = 50
"""


def main() -> None:
    with sweep_run((CONFIGS / "cascade-pgp.toml").read_text(), 2, watch_memory=True) as run:
        print(
            f"PGP protocol, 2 workers: {run.seconds:.0f} s, {run.peak_bytes / 1e9:.2f} GB at most"
        )
    for generations in (1000, 10_000):
        config, seconds = ISLANDS.format(graph=GRAPHS["brightkite"], generations=generations), []
        for workers in (1, 2):
            with sweep_run(config, workers) as run:
                seconds.append(run.seconds)
        print(
            f"Two islands, {generations:,} generations: {seconds[0]:.1f} s on one worker, "
            f"{seconds[1]:.1f} s on two, ratio {seconds[1] / seconds[0]:.2f}"
        )


if __name__ == "__main__":
    main()
