import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from msvsm import StorageError
from msvsm.media.files import find, full_name
from msvsm.support import arrayfile
from msvsm.support.names import clock, inert_path, printable
from msvsm.support.output import OutputFolder


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def found(*arguments, **options):
    return [Path(source.name).as_posix() for source in find(*arguments, **options).sources]


def test_what_is_plainly_not_media_is_passed_over_unless_named():
    touch(
        "lib/b.MP4",
        "lib/a/song.flac",
        "lib/b.SRT",
        "lib/notes.txt",
        "lib/._b.mp4",
        "lib/.trash/c.mp4",
        "lib/@eaDir/d.mp4",
    )
    assert found("lib") == ["lib/b.MP4", "lib/a/song.flac"]
    assert found(["lib/notes.txt", "lib/notes.txt"]) == ["lib/notes.txt"]


@pytest.mark.parametrize(
    "glob", ["drafts", "drafts/", "*/drafts/*", "**/drafts/**", "./lib/drafts", "B.*", "drafts/*.mp4"]
)
def test_a_glob_excludes_by_name_or_by_path(glob):
    touch("lib/ab.mp4", "lib/drafts/b.mp4")
    assert found("lib", [glob]) == ["lib/ab.mp4"]


def test_linked_folders_are_followed_once_and_never_upwards():
    touch("lib/real/a.mp4", "outside/b.mp4", "neighbour.mp4")
    for name, target in ("alias", "real"), ("loop", "."), ("up", ".."), ("out", "../outside"):
        Path("lib", name).symlink_to(target)
    assert found("lib") == ["lib/real/a.mp4", "lib/out/b.mp4"]


def test_full_names_keep_links_unless_dots_pass_through_them(tmp_path):
    touch("deep/real/a.mp4")
    Path("link").symlink_to("deep/real")
    assert full_name("./link/a.mp4") == str(tmp_path / "link/a.mp4")
    assert full_name("link/../b.mp4") == str(tmp_path / "deep/b.mp4")


@given(st.binary())
def test_any_name_can_be_shown_on_one_line(raw):
    shown = printable(raw.decode("utf-8", "surrogateescape"))
    assert len(shown.splitlines()) <= 1 and b"\x1b" not in shown.encode()


def test_names_stay_readable_and_inert():
    assert printable("caf\udce9 猫\n\x1b[2J") == "caf\\xe9 猫\\n\\x1b[2J"
    assert [inert_path(name) for name in ("=1", " @a", "-b", "a=1")] == ["./=1", "./ @a", "./-b", "a=1"]
    assert [clock(seconds) for seconds in (0, 59.6, 36061)] == ["0:00:00", "0:01:00", "10:01:01"]


@given(
    st.lists(
        arrays.arrays(
            st.sampled_from(["?", "u1", ">u4", "f2", "f8", "u2,3f4"]).map(np.dtype), arrays.array_shapes(min_side=0)
        ),
        max_size=3,
    )
)
def test_arrays_come_back_as_they_were(originals):
    file = io.BytesIO()
    arrayfile.write(file, {"arrays": [array[::-1] for array in originals], "note": 1})
    file.seek(0)
    assert arrayfile.intact(file)
    for original, copy in zip(originals, arrayfile.read(file.getvalue())["arrays"], strict=True):
        assert (copy.dtype, copy.shape, copy.tobytes()) == (original.dtype, original.shape, original[::-1].tobytes())


def test_objects_are_never_stored():
    with pytest.raises(TypeError):
        arrayfile.write(io.BytesIO(), {"objects": np.array([{}])})


def test_an_output_folder_replaces_and_removes_only_its_own_files():
    touch("out/theirs.txt")
    first = OutputFolder("out")
    for name in "page.html", "plots/old plot.png", "edited.csv":
        first.write(name, "first")
    Path("out/edited.csv").write_text("my notes")
    second = OutputFolder("out", "page.html")
    second.write("page.html", "second")
    second.remove_stale()
    for name in "theirs.txt", "edited.csv":
        with pytest.raises(StorageError, match=name):
            second.write(name, "second")
    left = {path.name: path.read_text() for path in Path("out").rglob("[!.]*") if path.is_file()}
    assert left == {"theirs.txt": "", "edited.csv": "my notes", "page.html": "second"}
