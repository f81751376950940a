"""Results in S3, against a SeaweedFS server on loopback."""

import json
import subprocess

import psutil
import pytest
from pyarrow import fs

import sweep
from support import assert_same_tables, kill_with_children, wait_until
from sweep.results.folder import ResultsFolder

ENDPOINT = "127.0.0.1:8333"
SECRET = "s3cr3t-of-the-test"
TOY = """task = "toy"
graphs.g.path = "edges.txt"
params = {{ epochs = 2, pause = {pause} }}
grid.x = {{ from = 1, to = 40, count = 40 }}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weed")
    keys = [{"accessKey": "tester", "secretKey": SECRET}]
    identity = {
        "name": "tester",
        "credentials": keys,
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = f"""server -s3 -s3.config=s3.json -dir={folder} -ip=127.0.0.1 -master.telemetry=false
        -master.volumeSizeLimitMB=64 -volume.max=30"""
    process = psutil.Popen(["weed", *options.split()], cwd=folder, stderr=subprocess.DEVNULL)
    system = fs.S3FileSystem(
        access_key="tester",
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=ENDPOINT,
        scheme="http",
        allow_bucket_creation=True,
    )

    def is_ready():
        try:
            system.create_dir("bucket")
            with system.open_output_stream("bucket/notes/mine.txt") as file:
                file.write(b"mine")
        except OSError:
            return False
        return True

    try:
        wait_until(is_ready, process, pause=0.5)
        yield system
    finally:
        kill_with_children(process)


@pytest.fixture(autouse=True)
def _credentials(server, monkeypatch):
    for name, value in {
        "ENDPOINT_URL": f"http://{ENDPOINT}",
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": SECRET,
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)


def test_run_kill_resume_query_report_and_prune(study, server):
    out = "s3://bucket/deep/study"
    assert study.write(TOY.format(pause=0.3), edges_txt="1 2\n2 3\n").run()
    first = study.start_run("--workers", 0, out=out)
    wait_until(lambda: ResultsFolder(out).open_store().keys(), first, pause=0.3)
    second = study.command_run("--workers", 0, out=out)
    assert (second.returncode, "another run" in second.stderr) == (2, True)
    wait_until(lambda: "pending" in study.command("query", out, "from cells").stdout, first)
    kill_with_children(first)

    kept = ResultsFolder(out).open_store()
    assert study.run(out)
    resumed = ResultsFolder(out).open_store()
    assert all(resumed.seconds_of(key) == kept.seconds_of(key) for key in sorted(kept.keys()))
    assert "40 done" in study.command("status", out).stdout
    counted = study.command("query", out, "select count(*) n from islands", "--format", "csv")
    assert counted.stdout == "n\n40\n"
    assert study.command("report", out).stdout == f"{out}/report.html\n"
    assert "Removed 0 steps" in study.command("prune", out).stderr
    assert sweep.load(out).islands.equals(study.table("islands"))

    (study.folder / "copy").mkdir()
    fs.copy_files("bucket/deep/study", str(study.folder / "copy"), source_filesystem=server)
    assert_same_tables(study.folder / "copy", study.out)
    assert [*study.folder.glob("copy/figures/*state.pdf")]


@pytest.mark.parametrize(
    ("out", "environment", "message"),
    [
        ("s3://bucket/notes", {}, "other files"),
        ("s3://bucket/study", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "ACCESS_DENIED"),
        ("s3://bucket/study", {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}, "NETWORK_CONNECTION"),
        ("s3://tester:hunter2@bucket/study", {}, "ACCESS_DENIED"),
        ("gs://bucket/study", {}, "s3://bucket/prefix"),
    ],
)
def test_mistakes(study, out, environment, message):
    result = study.write(TOY.format(pause=0), edges_txt="1 2\n").command_run(out=out, **environment)
    assert result.returncode == 2
    assert message in result.stderr
    assert "hunter2" not in result.stderr
