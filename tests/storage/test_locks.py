"""One writer at a time, on file systems that have no locks."""

import errno
import shutil
import time

import pytest

from sweep.core.errors import UserError
from sweep.storage import locks
from sweep.storage.directory import Directory


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK, 524])
def without_flock(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, "no locks here")

    monkeypatch.setattr("fcntl.flock", flock)
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.01)


def test_a_live_run_keeps_others_out_and_then_lets_go(tmp_path, without_flock, monkeypatch):
    monkeypatch.setattr(locks, "_MISSED_RENEWALS", 1000)  # However busy this machine is.
    with locks.lock(Directory.at(tmp_path)) as check:
        with pytest.raises(UserError, match="another run is"), locks.lock(Directory.at(tmp_path)):
            pass
        check()
    assert not [*tmp_path.iterdir()]


def test_a_run_takes_over_from_one_that_was_killed(study, without_flock):
    with locks.lock(Directory.at(study.out)):
        left_behind = (study.out / locks.LOCK).read_bytes()
    (study.out / locks.LOCK).write_bytes(left_behind)
    graph = "graphs.g.sbm = { sizes = [9], coupling = [[3]] }"
    assert study.write(f'task = "toy"\n{graph}\nparams.x = 1').run()
    assert study.table("cells").status.tolist() == ["done"]


def test_a_run_that_stalled_finds_out_before_it_writes(tmp_path, without_flock, monkeypatch):
    monkeypatch.setattr("threading.Thread.run", lambda _: None)  # So the lease is never renewed.
    with locks.lock(Directory.at(tmp_path)) as stalled, locks.lock(Directory.at(tmp_path)) as new:
        with pytest.raises(UserError, match="taken over"):
            stalled()
        new()


def test_a_lease_does_not_bring_back_a_deleted_folder(study, without_flock):
    def check_for_ever():
        with locks.lock(Directory.at(study.out)) as check:
            while study.out.exists():
                shutil.rmtree(study.out, ignore_errors=True)
            for _ in range(1000):
                check()
                time.sleep(0.01)

    with pytest.raises(UserError, match="deleted"):
        check_for_ever()
    assert not study.out.exists()
