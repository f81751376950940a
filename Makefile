PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test slow-test system-test soak lint installed oldest bench

demo: .venv/installed
	$(BIN)/sweep run configs/quickstart.toml

test: .venv/installed
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m 'not slow'

slow-test: .venv/installed
	$(BIN)/pytest --numprocesses=2 --dist=worksteal -m slow

# These two need root, iproute2, strace, SLURM and SeaweedFS. Loopback is their only network.
ISOLATED := unshare --net sh -c 'ip link set lo up && exec "$$@"' sh

system-test: .venv/installed
	$(BIN)/pip install --quiet --editable '.[jobs]'
	$(ISOLATED) $(BIN)/pytest tests/system

soak: .venv/installed
	PYTHONPATH=tests $(ISOLATED) $(BIN)/python tests/system/soak.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

installed:
	PYTHON=$(PYTHON) bash .ci/check-installs

oldest:
	PYTHON=$(PYTHON) bash .ci/check-oldest

bench: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/interval_coverage.py
	$(BIN)/python benchmarks/ising.py
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/spread.py
	$(BIN)/python benchmarks/nsga2.py
	$(BIN)/python benchmarks/cascade_runs.py
	$(BIN)/python benchmarks/optimal.py
	$(BIN)/python benchmarks/hedged_control.py
	$(BIN)/python benchmarks/fit_coverage.py
	$(BIN)/python benchmarks/missing_ties.py
	$(BIN)/python benchmarks/multilevel.py
	$(BIN)/python benchmarks/contagion.py
	$(BIN)/python benchmarks/island_search.py
	$(BIN)/python benchmarks/blocking.py
	$(BIN)/python benchmarks/graph_algorithms.py
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/throughput.py
	$(BIN)/python benchmarks/large_graph.py
	$(BIN)/python benchmarks/interfaces.py
	$(BIN)/python benchmarks/hedging.py
	$(BIN)/python benchmarks/greedy.py --proofs --huge $(SUBSIM:%=--subsim %) $(PACIM:%=--pacim %)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
