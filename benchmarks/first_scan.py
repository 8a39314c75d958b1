"""A first `dedupe` of long files: what it costs beside a frame sampler, and what it finds beside full descriptions."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import long_films
from inputs import Inputs
from measuring import Goal, measure, print_header, print_row

from msvsm import Index
from msvsm.describe import sparse
from msvsm.duplicates import screening
from msvsm.duplicates.exploring import Explorer
from msvsm.index.contents import IndexedFile

_CLIP_SECONDS = 5, 15, 30
_FOUND = 0.5  # of a copy, that its film must be found to hold


def cost(inputs: Inputs, films: int = 3) -> list[Goal]:
    """The exam's ten-minute 720p films, which take three CPU minutes each to build."""
    script, command = inputs.shared / "exam" / "long_library.py", Path(sys.executable).with_name("msvsm")
    output = measure("python", script, inputs.work / "long", "--films", films, "--msvsm", command).output
    figures = json.loads(output.splitlines()[-1])
    columns = "Decoding, CPU s", "Sampler, CPU s", "msvsm, CPU s", "Ratio", "With copies, CPU s", "Copies found"
    print_header("A first scan", "Films", *columns)
    rest = (figures[name] for name in ("against_sampler", "with_copies_cpu_s", "copies_found"))
    print_row(films, *figures["cpu_s"].values(), *rest)
    return [Goal("A first `dedupe` of long 720p films, against a 25-frame sampler", figures["against_sampler"], 0.5)]


def recall(inputs: Inputs) -> None:
    """Each copy is scanned alone with its film, so that none is found thanks to another.

    The films are small, to be quick, so the limits under which all is described in full are lifted. They get only
    as many probes as films with sound do, which makes them stand for copies whose sound was replaced too.
    """
    with patch.multiple(sparse, LEAST_WORK=0, SILENT_PROBES=1), patch.object(screening, "SMALL_LIBRARY", 0):
        for clips in inputs.shared / "wild" / "videos", inputs.clips:
            _recall(inputs, clips)


def _recall(inputs: Inputs, clips: Path) -> None:
    films, cases = long_films.films(inputs, clips), defaultdict[str, list[tuple[Path, Path]]](list)
    for film in films:
        for edit in long_films.EDITS:
            cases[edit].append((film, long_films.edited(inputs, film, edit)))
        for seconds in _CLIP_SECONDS:
            cases[f"{seconds} s excerpt"] += [(film, clip) for clip in long_films.excerpts(inputs, film, seconds)]
    print_header(f"What a first scan loses, in films made of {clips.parent.name}", "Copy", "Copies", "Lost")
    for name, pairs in cases.items():
        print_row(name, len(pairs), sum(_is_lost(*pair) for pair in pairs))
    with _scanned(films) as (index, videos):
        Explorer(index, videos, None, None).explore(videos)
        collection = index.snapshot_handle().open().collection
        pictures = (collection.described(digest).descriptions.get("picture", {"times": ()}) for digest in videos)
        share = sum(len(one["times"]) for one in pictures) / collection.total_seconds
    print(f"\nScanned together with no copies, {share:.0%} of the films is described in full.")


def _is_lost(film: Path, copy: Path) -> bool:
    """Whether full descriptions show the copy in its film, and a first scan does not."""
    with _scanned([film, copy]) as (index, videos):

        def is_found() -> bool:
            files = index.files()
            explorer = Explorer(index, {file.digest: file for file in files.values()}, None, None)
            explorer.explore(videos)
            return explorer.overlaps.share(files[str(copy)].digest, [files[str(film)].digest]) >= _FOUND

        screening.Screen(index, videos).follow_leads(videos)
        if not index.info().sparse or is_found():  # with nothing sparse, the search is the full one
            return False
        index.complete()
        return is_found()


@contextmanager
def _scanned(paths: Sequence[Path]) -> Iterator[tuple[Index, dict[str, IndexedFile]]]:
    with TemporaryDirectory() as folder:
        index = Index(folder, jobs=0)
        index.add(paths, sparsely=True)
        yield index, {file.digest: file for file in index.files().values()}
