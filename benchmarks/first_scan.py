"""A first `dedupe` of long files: what it costs beside a frame sampler, and what it finds beside full descriptions."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from unittest.mock import patch

import long_films
from inputs import Inputs
from measuring import measure, print_header, print_row

from msvsm import Index
from msvsm.describe import sparse
from msvsm.duplicates import screening
from msvsm.duplicates.exploring import Explorer

_CLIP_SECONDS = 5, 15, 30
_FOUND = 0.5  # of a copy, that its film must be found to hold


def cost(inputs: Inputs, films: int = 3) -> None:
    """The exam's ten-minute 720p films, which take three CPU minutes each to build."""
    script, command = inputs.shared / "exam" / "long_library.py", Path(sys.executable).with_name("msvsm")
    output = measure("python", script, inputs.work / "long", "--films", films, "--msvsm", command).output
    figures = json.loads(output.splitlines()[-1])
    columns = "Decoding, CPU s", "Sampler, CPU s", "msvsm, CPU s", "Ratio", "With copies, CPU s", "Copies found"
    print_header("A first scan", "Films", *columns)
    rest = (figures[name] for name in ("against_sampler", "with_copies_cpu_s", "copies_found"))
    print_row(films, *figures["cpu_s"].values(), *rest)


def recall(inputs: Inputs, clips: Path | None = None) -> None:
    """Each scan has one copy of each film, so that none is found thanks to another.

    The films are small, to be quick, so the limits under which all is described in full are lifted.
    """
    clips = clips or inputs.clips
    films = long_films.films(inputs, clips)
    cases = {edit: [[long_films.edited(inputs, film, edit) for film in films]] for edit in long_films.EDITS}
    for seconds in _CLIP_SECONDS:
        by_film = (long_films.excerpts(inputs, film, seconds) for film in films)
        cases[f"{seconds} s excerpt"] = list(map(list, zip(*by_film, strict=True)))
    columns = "Copies", "Found from full descriptions", "Found by a first scan", "Of the files, described in full"
    print_header(f"What a first scan finds, in films made of {clips.name}", "Copy", *columns)
    with (
        TemporaryDirectory() as full,
        TemporaryDirectory() as skimmed,
        patch.object(sparse, "LEAST_WORK", 0),
        patch.object(screening, "SMALL_LIBRARY", 0),
    ):
        Index(full, jobs=0).add(films)
        Index(skimmed, jobs=0).add(films, sparsely=True)
        for name, scans in cases.items():
            whole = [_scan(full, films, copies, sparsely=False)[0] for copies in scans]
            found, shares = zip(*(_scan(skimmed, films, copies, sparsely=True) for copies in scans), strict=True)
            print_row(name, len(films) * len(scans), sum(whole), sum(found), sum(shares) / len(scans))


def _scan(start: str, films: Sequence[Path], copies: Sequence[Path], *, sparsely: bool) -> tuple[int, float]:
    """How many copies are found in their films, and the share of all seconds that ends up described in full."""
    with TemporaryDirectory() as folder:
        index = Index(copytree(start, Path(folder, "index")), jobs=0)
        index.add(copies, sparsely=sparsely)
        files = index.files()
        pairs = [(files[str(copy)].digest, files[str(film)].digest) for copy, film in zip(copies, films, strict=True)]
        videos = {file.digest: file for file in files.values()}
        explorer = Explorer(index, videos, None, None)
        explorer.explore([copy for copy, _ in pairs])
        collection = index.snapshot_handle().open().collection
        pictures = (collection.described(digest).descriptions.get("picture", {"times": ()}) for digest in videos)
        share = sum(len(one["times"]) for one in pictures) / collection.total_seconds
        return sum(explorer.overlaps.share(copy, [film]) >= _FOUND for copy, film in pairs), share
