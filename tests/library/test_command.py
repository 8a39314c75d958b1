import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from thumbs import TOML

from msvsm import Match
from msvsm.report import wording

COLUMNS = "query_id,ref_id,query_start,query_end,ref_start,ref_end,score,accepted,evidence"
AWKWARD = [
    "=1+1.mp4",
    "-dash.mp4",
    'a, "b".mp4',
    "new\nline.mp4",
    "old\rline.mp4",
    "a;=2.mp4",
    "caf\udce9 猫: \x1b[2J.mp4",
]


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture
def library(msvsm, video):
    video("lib/a.mp4", (1, 0, 8)), video("lib/b.mp4", (2, 0, 4))
    video("query.mp4", (2, 0, 1), (1, 4, 8)), video("fresh.mp4", (3, 0, 4))
    assert msvsm("index", "lib", "--index", "index", "--config", TOML) == (
        0,
        "",
        "2 described; the index holds 2 videos\n",
    )


def test_the_table_is_for_people(msvsm, library):
    assert msvsm("search", "query.mp4", "fresh.mp4", "--index", "index")[1].splitlines() == [
        "query.mp4 (0:00:05): 1 copied segment, 80% of it",
        "  Query            Share  Reference        Share  Score  Evidence  Changes  Copied from",
        f"  0:00:01-0:00:05  80%    0:00:04-0:00:08  50%    0.67   picture   -        {Path('lib/a.mp4')}",
        "",
        "fresh.mp4 (0:00:04): no copies found",
    ]


def test_csv_and_json_hold_the_same_rows(msvsm, library):
    search = "search", "query.mp4", "--index", "index", "--all", "--format"
    rows, objects = table(msvsm(*search, "CSV")[1]), json.loads(msvsm(*search, "json")[1])
    assert [row["accepted"] for row in rows] == ["1", "0"]
    assert [list(row) for row in rows] == [list(one) for one in objects]
    assert (objects[0]["ref_id"], objects[0]["ref_start"]) == (str(Path("lib/a.mp4").absolute()), 4)
    code, out, err = msvsm("search", "fresh.mp4", "--index", "index", "--format", "csv")
    assert (code, out.startswith(COLUMNS), table(out), err) == (0, True, [], "")


@pytest.mark.parametrize(
    ("option", "count"),
    [
        ("--min-score=0.3", 2),
        ("--min-score=0.9", 0),
        ("--min-seconds=5", 0),
        ("--evidence=sound", 0),
        ("--evidence=picture", 1),
        ("--ignore=lib/a.mp4", 0),
    ],
)
def test_what_is_accepted_changes_without_indexing_again(msvsm, library, option, count):
    code, out, _ = msvsm("search", "query.mp4", "--index", "index", "--format", "csv", option)
    assert (code, len(table(out))) == (0, count)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("search query.mp4 empty.mp4 --index index", 3, "skipped empty.mp4: the file is empty"),
        ("index empty.mp4 --index index --quiet", 3, "empty.mp4: the file is empty"),
        ("dedupe lib empty.mp4 --index index", 3, "empty.mp4: the file is empty"),
        ("remove typo.mp4 --index index", 3, "typo.mp4: not in the index"),
        ("compare query.mp4 empty.mp4", 1, "empty.mp4: the file is empty"),
        ("search typo.mp4 --index index", 1, "typo.mp4: no such file"),
        ("search query.mp4 --index lib", 1, "no index there"),
        ("info --index typo", 1, "no index there"),
        ("index lib --index index --config default", 1, "would describe videos differently"),
        ("index lib --index index --config typo", 1, "neither a TOML file nor a preset"),
        ("search query.mp4 --index index --report query.mp4", 1, "not a folder"),
        ("search query.mp4", 2, "--index"),
        ("remove --index index", 2, "--missing"),
        ("dedupe", 2, "--index"),
    ],
)
def test_exit_codes_come_with_a_cause(msvsm, library, words, code, message):
    Path("empty.mp4").touch()
    ended, _, err = msvsm(*words.split())
    assert ended == code and message in err and "Traceback" not in err


def test_info_remove_and_mending(msvsm, library):
    assert json.loads(msvsm("info", "--index", "index", "--format", "json", "--check")[1])["videos"] == 2
    assert msvsm("remove", "lib/b.mp4", "--index", "index")[2] == "1 removed; the index holds 1 video\n"
    assert msvsm("info", "--index", "index", "--files")[1] == f"{Path('lib/a.mp4').absolute()}\n"
    next(Path("index/segments").iterdir()).unlink()
    code, _, err = msvsm("info", "--index", "index", "--check")
    assert code == 1 and "a.mp4" in err and "remove --damaged" in err
    assert msvsm("remove", "--damaged", "--index", "index", "--quiet") == (0, "", "")
    assert table(msvsm("info", "--index", "index", "--format", "csv", "--check")[1])[0]["videos"] == "0"


def test_dedupe_prints_groups_and_clips(msvsm, library, video):
    video("lib/a copy.mp4", (1, 0, 8))
    dedupe = "dedupe", "lib", "query.mp4", "--config", TOML
    out = msvsm(*dedupe, "--format", "csv")[1]
    assert out.startswith("group,path,")
    assert [(row["group"], Path(row["path"]).name) for row in table(out)] == [("1", "a.mp4"), ("1", "a copy.mp4")]
    assert "80% of query.mp4" in msvsm(*dedupe)[1]
    assert json.loads(msvsm(*dedupe, "--format", "json")[1])["contained"][0]["share"] == 0.8
    assert msvsm("dedupe", "--index", "index")[1] == "no duplicates found among 2 files\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid these names")
def test_any_name_comes_back_as_a_usable_path_and_stays_text(msvsm, video):
    for seed, name in enumerate(AWKWARD, 1):
        video(name, (seed, 0, 4)), video(f"lib/{name}", (seed, 0, 4))
    msvsm("index", "lib", "--index", "index", "--config", TOML)
    search = "search", "--index", "index", "--format"
    as_csv, as_json, as_table = (msvsm(*search, kind, "--", *AWKWARD)[1] for kind in ("csv", "json", "table"))
    for rows in table(as_csv), json.loads(as_json.encode()):
        assert [(Path(row["query_id"]), Path(row["ref_id"])) for row in rows] == [
            (Path(name), Path("lib", name).absolute()) for name in AWKWARD
        ]
        assert not any(row["query_id"][0] in "=-" for row in rows)
    assert all(line.isprintable() for line in as_table.split("\n")) and as_table.count("\n") == 4 * len(AWKWARD)


@pytest.mark.parametrize(
    "command", ["index", "search", "compare", "diff", "repeats", "monitor", "dedupe", "info", "remove"]
)
def test_each_command_has_an_example(msvsm, command):
    code, out, _ = msvsm(command, "--help")
    assert code == 0 and f"  msvsm {command} " in out


def test_version_and_help_load_no_heavy_library(msvsm):
    assert msvsm("--version")[1].startswith("msvsm 0.")
    code = "import sys, msvsm.cli; print(sorted({'numpy', 'av', 'cv2', 'pydantic', 'loky'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_a_closed_pipe_ends_quietly(start_command, library):
    ours, theirs = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    process = start_command("search", "query.mp4", "--index", "index", "--jobs", 0, stderr=theirs, env=env)
    process.stdout.close()
    process.wait()
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"Searching" in shown and b"left" in shown and b"pipe" not in shown.lower()


@pytest.mark.parametrize(
    ("details", "words"),
    [
        ({"speed": 1.01}, ""),
        ({"speed": -1.25, "mirrored": True}, "mirrored, backwards, 1.25x speed"),
        ({"inset": True}, "inset"),
    ],
)
def test_changes_are_put_in_words(details, words):
    assert wording.changes(Match("a", "b", 0, 20, 0, 20, **details)) == words


def test_on_windows_only_paths_are_expanded_and_brackets_are_letters(msvsm, video, monkeypatch):
    kept = [video(name, (1, 0, 4)) for name in ("clip1.mp4", "clip[1].mp4")]
    video("a.proxy.mp4", (2, 0, 4)), video("lib/b.proxy.mp4", (3, 0, 4))
    monkeypatch.setattr("msvsm.cli.options.sys", SimpleNamespace(platform="win32"))
    assert msvsm("index", "clip*.mp4", "lib", "--exclude", "*.proxy.mp4", "--index", "i", "--config", TOML)[0] == 0
    assert msvsm("info", "--files", "--index", "i")[1].splitlines() == kept
    assert msvsm("remove", "clip[1].mp4", "--index", "i")[0] == 0
    assert msvsm("info", "--files", "--index", "i")[1].splitlines() == kept[:1]
