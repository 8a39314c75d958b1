import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from thumbs import TOML, Noise, films

from msvsm import Index, MsvsmError
from msvsm.work import executors
from msvsm.work.jobs import Workers

QUERIES = [Noise("long", ((9, 0, 100), (1, 70, 250))), Noise("short", ((3, 1, 5), (2, 0, 3)))]
REFERENCES = [*films(1, seconds=300), *films(4, first=2)]
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals")


def running(processes):
    def runs(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE and "resource_tracker" not in " ".join(process.cmdline())
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if runs(process)]


def wait_until(holds):
    for _ in range(3000):
        if found := holds():
            return found
        time.sleep(0.02)
    raise AssertionError("it never happened")


def test_workers_give_the_same_results_and_none_is_left(index):
    index.add(REFERENCES)
    before = running(psutil.Process().children())
    with Index("parallel", TOML, jobs=2) as parallel:
        parallel.add(REFERENCES)
        assert len(running(psutil.Process().children())) == len(before) + 2
        assert parallel.examine(QUERIES).matches == index.examine(QUERIES).matches != []
    assert running(psutil.Process().children()) == before


def test_a_crash_a_hang_or_a_bug_costs_one_file(tmp_path, capfd):
    faults = ["crash", "hang", "bug", f"crash-once {tmp_path / 'crashed'}"]
    bad = [Noise(fault.split()[0], ((50 + n, 0, 4),), fault) for n, fault in enumerate(faults)]
    workers = Workers(1)
    workers.patience = 0.5
    added = Index("index", TOML, jobs=workers).add([*bad, *films(3)])
    assert added.described == ["crash-once", "film 01", "film 02", "film 03"]
    causes = {problem.path: problem.cause for problem in added.problems}
    assert "crashed" in causes["crash"] and "stopped responding" in causes["hang"] and "mistake" in causes["bug"]
    assert capfd.readouterr() == ("", "")


def test_a_script_needs_no_main_guard(video):
    video("a.mp4", (1, 0, 4))
    Path("script.py").write_text(f"import msvsm\nprint(len(msvsm.compare('a.mp4', 'a.mp4', {str(TOML)!r})))")
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("1\n", "")


@posix
@pytest.mark.parametrize("stop", ["Ctrl-C", "hang-up", "terminate", "kill"])
def test_a_stopped_command_takes_its_workers_with_it(video, start_command, tmp_path, stop):
    video("lib/a.mp4", (1, 0, 4))
    Path("scratch").mkdir()
    env = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    process = start_command("dedupe", "lib", "--config", TOML, "--jobs", 1, env=env)
    workers = wait_until(
        lambda: [one for one in running(psutil.Process(process.pid).children()) if "loky" in str(one.cmdline())]
    )
    if stop == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    elif stop == "hang-up":
        os.killpg(process.pid, signal.SIGHUP)
    else:
        getattr(process, stop)()
    output = process.communicate(timeout=60)
    wait_until(lambda: not running(workers))
    if stop != "kill":
        assert (process.returncode, output, list(Path("scratch").iterdir())) == (130, (b"", b""), [])


def test_a_cluster_gives_the_same_results_though_a_worker_dies_and_says_when_all_have(index, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    index.add(REFERENCES)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"]
        command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            wait_until(lambda: len(cluster.scheduler.workers) == 2)
            fatal = Noise("fatal", ((50, 0, 4),), f"crash-once {tmp_path / 'crashed'}")
            with Index("remote", TOML, scheduler=cluster.scheduler_address) as remote:
                assert remote.add([*REFERENCES[:3], fatal, *REFERENCES[3:]]).problems == []
                assert remote.examine(QUERIES).matches == index.examine(QUERIES).matches
            assert [worker.poll() for worker in workers].count(None) == 1
            monkeypatch.setattr(executors, "WORKER_PATIENCE", 0.5)
            last = Noise("last", ((51, 0, 4),), "crash")
            with pytest.raises(MsvsmError, match="has had no workers"):
                Index("remote", TOML, scheduler=cluster.scheduler_address).add(last)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_scheduler_address_that_makes_no_sense_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(MsvsmError, match="nonsense://: no Dask scheduler"):
        Index("index", TOML, scheduler="nonsense://").add(films(1))
