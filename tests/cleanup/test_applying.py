import csv
import errno
import os
import random
import shutil
import signal
import sys
import time
from dataclasses import astuple, replace
from pathlib import Path

import pytest
from thumbs import TOML

from msvsm import DataError, StorageError
from msvsm.cleanup import apply, dedupe, undo, write_plan
from msvsm.cleanup.moving import sha256
from msvsm.cleanup.plans import COLUMNS, PlanRow, read_plan

NAMES = ["plain.mp4", 'a, "b"; c.mp4', "=1+1.mp4", "two  spaces\n.mp4", "caf\udce9 猫.mp4"]
NAMES = NAMES if sys.platform == "linux" else NAMES[:1] + NAMES[2:3]


def contents(folder="lib"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def save(rows, columns=COLUMNS, **dialect):
    with Path("plan.csv").open("w", newline="", encoding="utf-8-sig", errors="surrogateescape") as file:
        csv.writer(file, **dialect).writerows([columns, *(astuple(row)[: len(columns)] for row in rows)])


def written(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return str(Path(name).absolute()), sha256(Path(name))


@pytest.fixture
def rows():
    """A plan that keeps each of some files in lib/best, and removes its namesake in lib/sent."""
    rows = []
    for number, name in enumerate(NAMES):
        keeper, keeper_sum = written(f"lib/best/{name}", b"best %d" % number)
        spare, spare_sum = written(f"lib/sent/{name}", b"spare %d" % number * 20_000)
        rows.append(PlanRow("keep", keeper, group=str(number), checksum=keeper_sum))
        rows.append(PlanRow("remove", spare, keeper, group=str(number), checksum=spare_sum, keeper_checksum=keeper_sum))
    save(rows)
    return rows


@pytest.fixture(params=["one disk", "no hard links", "two disks"])
def disks(request, monkeypatch):
    """Makes lib and held behave as if they were on such disks."""

    def across_disks(function):
        def call(source, target, **options):
            if ("held" in Path(source).parts) != ("held" in Path(target).parts):
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return function(source, target, **options)

        return call

    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "two disks":
        monkeypatch.setattr(os, "link", across_disks(os.link))
        monkeypatch.setattr(os, "rename", across_disks(os.rename))
    elif request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


@pytest.mark.skipif(os.name != "posix", reason="only POSIX flushes folders")
@pytest.mark.parametrize(("code", "moves"), [(errno.EIO, False), (errno.EINVAL, True)])
def test_a_file_stays_if_the_disk_fails_to_record_its_new_name(rows, monkeypatch, code, moves):
    def fail(_):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as failing:
        failing.setattr(os, "fsync", fail)
        applied = apply("plan.csv", move_to="held")
    assert (bool(applied.problems), Path(rows[1].path).exists()) == (not moves, not moves)
    assert apply("plan.csv", move_to="held").problems == [] and contents("lib/sent") == {}


def test_files_of_any_name_go_and_come_back_with_their_times(rows, disks):
    os.utime(rows[1].path, (1e9, 1e9))
    before, spare = contents(), [row.path for row in rows[1::2]]
    assert apply("plan.csv", move_to="held", dry_run=True).removed == spare
    assert contents() == before and not Path("held").exists()
    done = apply("plan.csv", move_to="held")
    assert (done.removed, done.bytes, done.problems) == (spare, 140_000 * len(spare), [])
    assert list(Path("lib/sent").iterdir()) == []
    again = apply("plan.csv", move_to="held")
    assert (again.removed, again.removed_before, again.problems) == ([], spare, [])
    written("held/mine.txt", b"not msvsm's")
    assert undo("held").restored == sorted(spare)
    assert contents() == before and Path(spare[0]).stat().st_mtime == 1e9
    assert [path.name for path in Path("held").iterdir()] == ["mine.txt"]


def same_size_and_time(path):
    status = Path(path).stat()
    Path(path).write_bytes(Path(path).read_bytes()[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def link_to_the_spare(rows):
    Path(rows[0].path).unlink()
    Path(rows[0].path).symlink_to(rows[1].path)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda rows: same_size_and_time(rows[0].path), "plain.mp4 has changed"),
        (lambda rows: same_size_and_time(rows[1].path), "it has changed"),
        (lambda rows: Path(rows[0].path).unlink(), "plain.mp4 is gone"),
        (link_to_the_spare, "the very same file"),
        (lambda rows: save([replace(rows[0], action="remove"), *rows[1:]]), "is to be removed too"),
        (lambda rows: save([*rows, replace(rows[1], action="keep")]), "also has a row that keeps it"),
    ],
)
def test_an_unsafe_row_is_skipped_and_the_rest_are_done(rows, mishap, cause):
    mishap(rows)
    done = apply("plan.csv", move_to="held")
    assert done.removed == [row.path for row in rows[3::2]] and Path(rows[1].path).exists()
    assert cause in {problem.path: problem.cause for problem in done.problems}[rows[1].path]


def test_a_plan_is_obeyed_as_a_spreadsheet_saves_it(rows):
    swapped = [replace(rows[0], action="Remove "), replace(rows[1], action="KEEP")]
    total = PlanRow("Total", "", frees="12")
    save([total, *swapped, *rows[3::2]][::-1], [name.upper() for name in COLUMNS], delimiter=";")
    assert read_plan("plan.csv")[-1].checksum == rows[0].checksum
    assert sorted(apply("plan.csv", move_to="held").removed) == sorted(row.path for row in [rows[0], *rows[3::2]])


def test_without_checksums_a_file_newer_than_the_plan_has_changed(rows):
    save(rows, COLUMNS[:3])
    os.utime(rows[0].path, (time.time() + 60,) * 2)
    assert [problem.path for problem in apply("plan.csv", move_to="held").problems] == [rows[1].path]


def test_an_unclear_action_stops_everything_before_anything_moves(rows):
    save([*rows, replace(rows[0], action="maybe")])
    with pytest.raises(DataError, match=r"line \d+: action should be keep or remove, not 'maybe'"):
        apply("plan.csv", move_to="held")
    assert not Path("held").exists()


def test_undo_overwrites_nothing_and_a_second_file_of_one_path_overwrites_no_first(rows):
    apply("plan.csv", move_to="held")
    _, checksum = written(rows[1].path, b"newer")
    save([rows[0], replace(rows[1], checksum=checksum)])
    apply("plan.csv", move_to="held")
    done = undo("held")
    assert [problem.path for problem in done.problems] == [rows[1].path] and len(done.restored) == len(NAMES)
    assert Path(rows[1].path).read_bytes() == b"newer" and list(contents("held").values()) == [b"spare 0" * 20_000]


@pytest.mark.parametrize("disks", ["one disk", "two disks"], indirect=True)
def test_a_link_moves_as_a_link_and_frees_nothing(rows, disks):
    Path(rows[1].path).rename("elsewhere.mp4")
    Path(rows[1].path).symlink_to("../../elsewhere.mp4")
    os.link(rows[3].path, "other name.mp4")
    save(rows[:4])
    done = apply("plan.csv", move_to="held")
    assert (len(done.removed), done.bytes, Path("elsewhere.mp4").exists()) == (2, 0, True)
    undo("held")
    assert Path(rows[1].path).readlink() == Path("../../elsewhere.mp4")


@pytest.mark.parametrize("disks", ["two disks"], indirect=True)
def test_a_full_disk_leaves_every_file_where_it_was(rows, disks, monkeypatch):
    def fill(source, target, **_):
        Path(target).write_bytes(Path(source).read_bytes()[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    monkeypatch.setattr(shutil, "copyfile", fill)
    assert {problem.cause for problem in apply("plan.csv", move_to="held").problems} == {"No space left on device"}
    assert (contents(), contents("held")) == (before, {})


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the trash be put in a folder of the test's")
def test_the_trash_gets_the_files_whole(rows, monkeypatch, tmp_path):
    for name in "XDG_DATA_HOME", "HOMETRASH_B":
        place = os.fsencode(tmp_path / ("Trash" if name.endswith("_B") else ""))
        monkeypatch.setattr(f"send2trash.plat_other.{name}", place)
    monkeypatch.setattr("send2trash.send2trash", sys.modules["send2trash.plat_other"].send2trash)
    monkeypatch.setenv("HOME", str(tmp_path))
    spare = sorted(contents("lib/sent").values())
    assert apply("plan.csv", trash=True).problems == []
    assert (sorted(contents("Trash/files").values()), contents("lib/sent")) == (spare, {})


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_moment_loses_nothing(rows, disks):
    """MSVSM_KILLS sets how many. Each strikes before a random call into C, which is where the disk changes."""
    before, rng = contents(), random.Random(1)

    def killed(work, calls):
        def strike(_frame, event, function):
            nonlocal calls
            if event == "c_call" and function.__module__ in ("posix", "_io", "io") and (calls := calls - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)

        if not (child := os.fork()):
            sys.setprofile(strike)
            try:
                work()
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    kills = 0
    while kills < int(os.environ.get("MSVSM_KILLS", 8)):
        kills += killed(lambda: apply("plan.csv", move_to="held"), rng.randrange(100, 800))
        assert set(before.values()) <= {*contents().values(), *contents("held").values()}
        if rng.random() < 0.5:
            assert apply("plan.csv", move_to="held").problems == [] and not contents("lib/sent")
        Path("held").mkdir(exist_ok=True)
        killed(lambda: undo("held"), rng.randrange(400))
        assert undo("held").problems == []
        assert (contents(), contents("held")) == (before, {})


def test_duplicates_that_were_kept_are_not_brought_up_again_but_new_copies_are(video, index):
    def groups(**options):
        found = dedupe("lib", TOML, index="index", jobs=0, **options)
        assert found.contained == found.versions == []
        return found, [[Path(copy.path).stem for copy in group] for group in found.groups]

    for name, cut in {"a": (1, 0, 8), "a2": (1, 2, 8), "b": (2, 0, 4), "b2": (2, 0, 4), "b33": (2, 0, 4)}.items():
        video(f"lib/{name}.mp4", cut)
    write_plan(groups()[0], "plan.csv")
    save(row if row.path.endswith("b33.mp4") else replace(row, action="keep") for row in read_plan("plan.csv"))
    apply("plan.csv", move_to="lib/held", index="index")
    assert len(index.names()) == 4 and groups()[1] == []
    assert groups(ask_again=True)[1] == [["a", "a2"], ["b", "b2"]]
    video("lib/new.mp4", (2, 0, 4))
    assert groups()[1] == [["b", "new"]]


def test_a_plan_replaces_a_plan_and_nothing_else(video):
    found = dedupe([film := video("a.mp4", (1, 0, 4)), video("b.mp4", (1, 0, 4))], TOML, jobs=0)
    write_plan(found, "plan.csv"), write_plan(found, "plan.csv")
    with pytest.raises(StorageError, match="not a plan"):
        write_plan(found, film)
