import csv
import json
import re

import pytest

CONFIG = """task = "ising.control"
replicates = 2
graphs.g = { path = "edges.txt" }
params = { beta = 0.3, budget = 1, steps = 100 }
grid.strategy = ["uniform", "full"]"""


@pytest.fixture
def finished(study):
    study.out = study.folder / "it's [odd]*"
    assert study.write(CONFIG, edges_txt="=1+1 -5\n-5 007\n").run()
    return study


def test_a_bad_config_is_one_message_and_writes_nothing(study):
    result = study.write(CONFIG.replace("budget", "budgt")).command_run()
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == (
        f"Error: {study.config}: params.budgt: unknown key. Did you mean 'budget'?\n"
    )
    assert not study.out.exists()


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "missing.toml"],
        ["run", "study.toml", "--workers", "-1"],
        ["status", "."],
        ["prune", "nowhere"],
        ["query", ".", "select 1"],
        ["tasks", "isng.control"],
        ["graph", "missing.csv"],
        ["init", "quickstrat"],
    ],
)
def test_a_user_s_mistake_has_no_traceback(study, arguments):
    result = study.command(*arguments)
    assert result.returncode == 2
    assert "Error" in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(study.folder.iterdir())


def test_a_dry_run_tells_stored_from_new_and_writes_nothing(finished):
    before = {path: path.stat().st_mtime_ns for path in finished.out.rglob("*")}
    result = finished.write(CONFIG.replace('"full"', '"full-ascent"')).command_run("--dry-run")
    assert "stored  g, strategy=uniform" in result.stdout
    assert "to run  g, strategy=full-ascent" in result.stdout
    assert re.search(r"ising.chain +2 +2\n", result.stdout)
    assert before == {path: path.stat().st_mtime_ns for path in finished.out.rglob("*")}


def test_query_formats(finished):
    def query(*options):
        sql = "select node, threshold, -1 as minus from node_controls order by node"
        return finished.command("query", finished.out, sql, *options).stdout

    assert json.loads(query("--format", "json")) == [
        {"node": node, "threshold": None, "minus": -1} for node in ["-5", "007", "=1+1"]
    ]
    assert list(csv.reader(query("--format", "csv").splitlines())) == [
        ["node", "threshold", "minus"],
        ["-5", "", "-1"],
        ["007", "", "-1"],
        ["'=1+1", "", "-1"],
    ]
    assert "=1+1" in query()


def test_bad_sql_names_the_tables(finished):
    result = finished.command("query", finished.out, "select * from marcup")
    assert result.returncode == 2
    assert "Tables: markup, controls" in result.stderr


def test_a_finished_sweep_does_not_import_ray(finished):
    result = finished.command_run(PYTHONPROFILEIMPORTTIME="1")
    assert result.returncode == 0
    assert re.search(r"\| +numpy\n", result.stderr)
    assert not re.search(r"\| +ray\n", result.stderr)


def test_tasks(study):
    assert {"ising.control", "toy"} <= set(study.command("tasks").stdout.split())
    described = study.command("tasks", "ising.control").stdout
    assert "budget (required)" in described
    assert "markup_se" in described


def test_init_never_overwrites(study):
    (study.folder / "people.csv").write_text("mine")
    assert study.command("init", "own-data").returncode == 2
    assert [path.read_text() for path in study.folder.iterdir()] == ["mine"]
    assert "own-data" in study.command("init").stdout
