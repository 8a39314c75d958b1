"""SIGKILL at random moments of adding, merging and removing. MSVSM_KILLS=200 runs the full trial."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from thumbs import TOML, films

from msvsm import Index

TRIALS = int(os.environ.get("MSVSM_KILLS", "8"))
FILMS = films(16)
REMOVED = [film.name for film in FILMS[1::3]]

# Imports once, then forks a writer for each folder that it is sent. Every video is a commit, so merges are frequent.
WRITERS = f"""
import os, sys, filelock, thumbs, msvsm
def say(line):
    os.write(1, (line + chr(10)).encode())  # one write, so that a kill cannot leave half a line
msvsm.Index("warm", thumbs.TOML, jobs=0).add(thumbs.films(1))
for line in sys.stdin:
    if not os.fork():
        say(str(os.getpid()))
        index = msvsm.Index(line.strip(), thumbs.TOML, jobs=0)
        for film in thumbs.films({len(FILMS)}):
            index.add(film)
            say("added " + film.name)
        for name in {REMOVED}:
            say("removing " + name)
            index.remove(name)
            say("removed " + name)
        os._exit(0)
    say("ended " + str(os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT).si_status))
    sys.stdin.readline()
    os.wait()
"""


def write_until_killed(writers, folder, seconds):
    """What the writer said that it had done, and how it ended."""
    print(folder, file=writers.stdin, flush=True)
    pid = int(writers.stdout.readline())
    if seconds is not None:
        time.sleep(seconds)
        os.kill(pid, signal.SIGKILL)  # it is not reaped until we say so, so the number is still its own
    said = {"added": set(), "removing": set(), "removed": set(), "ended": set()}
    while not said["ended"]:
        what, name = writers.stdout.readline().strip().split(" ", 1)
        said[what].add(name)
    print(file=writers.stdin, flush=True)
    return said


@pytest.mark.skipif(sys.platform != "linux", reason="forks, to spare each trial the imports")
def test_a_killed_writer_loses_nothing_and_running_again_finishes_the_job():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITERS], **pipes) as writers:
        write_until_killed(writers, "first", None)
        began = time.monotonic()
        assert write_until_killed(writers, "unstopped", None)["ended"] == {"0"}
        seconds, expected = time.monotonic() - began, Index("unstopped", jobs=0).examine(FILMS).matches
        assert len(expected) == len(FILMS) - len(REMOVED)
        moments, kills = random.Random(1), 0
        for trial in range(20 * TRIALS):
            said = write_until_killed(writers, folder := f"trial {trial}", moments.uniform(0, seconds))
            assert said["ended"] <= {"0", str(signal.SIGKILL.value)}
            index = Index(folder, TOML, jobs=0)
            if said["added"]:
                names = set(index.names())
                assert said["added"] - said["removing"] <= names and not said["removed"] & names
                assert {match.ref_id for match in index.search(FILMS)} == names and index.check() == []
            index.add(FILMS)
            index.remove(REMOVED)
            assert index.examine(FILMS).matches == expected
            assert len(list(Path(folder).rglob("*.*"))) == index.info().segments + 2
            if (kills := kills + (said["ended"] != {"0"})) == TRIALS:
                break
        assert kills == TRIALS
