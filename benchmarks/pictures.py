"""Pictures as queries: prints the figures of docs/sources.md, or fits the weights that decide on a picture.

To score, INDEX holds ../shared/wild/videos, and further ones add distractors. To fit, it holds ../shared/footage/clips.
"""

from __future__ import annotations

import csv
import time
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch
from zlib import crc32

import numpy as np
import screenshots
from measuring import print_header, print_row
from screenshots import Screenshot

from msvsm import Index, Match
from msvsm.descriptions.collection import Track
from msvsm.index.snapshot import Snapshot
from msvsm.media import VideoFile, pictures
from msvsm.media.excerpts import frames_in
from msvsm.records import WHOLE_FRAME, Costs, Region, Span
from msvsm.search.pictures import PIXELS, Candidate, PictureSearcher
from msvsm.search.screens import cut_out
from msvsm.verifiers.pixels import sighting_odds
from msvsm.verifiers.pixels.decision import Networks
from msvsm.verifiers.pixels.sighting import Sighting, likely_moments
from msvsm.verifiers.pixels.sighting_fit import Picture
from msvsm.verifiers.pixels.sighting_odds import Kind
from msvsm_eval.verifier.fitting import fit_networks

PLAIN_EDITS = [edit for edit in screenshots.EDITS if edit not in ("mixed", "rearranged")]
FITTED_PICTURES = 1100
FITTED_EDITS = ["cropped", "captioned", "mirrored", "in a player", "on a phone", *["mixed"] * 4, *["rearranged"] * 2]
# The share of the lookalikes that pass, in videos that were not fitted on. They are made to be harder than real ones.
FALSE_LOOKALIKES = {"thumbnails": 0.015, "frames": 0.04}
_ANOTHER_MOMENT = {"thumbnails": 4.0, "frames": 1.3}  # seconds from which a video stands for a lookalike of itself
_FOLDS = 4
_CHANGED, _STILL_SHARE = 16, 0.005  # grey levels, and the share of the pixels that may change so in a still stretch


Near = list[Sighting]
Found = Candidate | None


class Example(NamedTuple):
    measures: np.ndarray
    kind: Kind
    is_right: bool
    video: str


def score(index: Index, shots: list[Screenshot], families: dict[str, str]) -> None:
    """Search for each picture with its video in the index, and then without it."""
    began, found = time.process_time(), index.search([shot.path for shot in shots], best=True)
    seconds, best = (time.process_time() - began) / len(shots), {match.query_id: match for match in found}
    names, counts = set(index.files()), Counter[tuple[str, str]]()
    among = {str(shot.path): names - {str(shot.video)} for shot in shots}
    began = time.process_time()
    false = {match.query_id: match for match in index.examine(list(among), among=among, best=True).accepted()}
    without = (time.process_time() - began) / len(shots)
    for shot in shots:
        match, other = best.get(str(shot.path)), false.get(str(shot.path))
        verdict = verdict_on(match, shot)
        stray = other and ("lookalike" if families.get(other.ref_id) == families[str(shot.video)] else "stranger")
        for group in "all", shot.edit:
            counts.update((group, column) for column in ("pictures", verdict, stray))
    columns = "pictures", "right", "near", "wrong time", "wrong video", "no row", "lookalike", "stranger"
    print_header(f"{seconds:.2f} CPU s a picture, and {without:.2f} without its video", "", *columns)
    for group in dict.fromkeys([*(shot.edit for shot in shots), "all"]):
        print_row(group, *(counts[group, column] for column in columns))


def verdict_on(match: Match | None, shot: Screenshot) -> str:
    """Right, if the middle of its stretch is within a second or shows the same still picture; near, if an end is."""
    if not match or match.ref_id != str(shot.video):
        return "wrong video" if match else "no row"
    if abs((middle := sum(match.ref_span) / 2) - shot.time) <= 1 or change(shot, middle) < _STILL_SHARE:
        return "right"
    return "near" if match.ref_start - 1 <= shot.time <= match.ref_end + 1 else "wrong time"


def change(shot: Screenshot, moment: float, box: Region = WHOLE_FRAME) -> float:
    """The share of the pixels in a `box` by which the video at a `moment` differs from the picture's own frame."""
    own, other = (cut_out(_frame(shot.video, at), box) for at in (shot.time, moment))
    return float(np.mean(np.abs(own - other) > _CHANGED))


@lru_cache(4)
def _frame(video: Path, moment: float) -> np.ndarray:
    return np.asarray(screenshots.frame_at(video, time=moment - 1e-3)[1].convert("L").reduce(2), int)


def examples(index: Index, shots: list[Screenshot]) -> Iterator[Example]:
    """Each picture beside its own frame, beside the closest other moment of its video, and beside another video."""
    snapshot = index.snapshot_handle().open()

    def own_frames(digest, spans):
        return frames_in(VideoFile(snapshot.names[digest][0]), spans, 320 * 180)

    searcher = PictureSearcher(index.config, snapshot.collection, own_frames, Costs())
    for shot in shots:
        glances = searcher.glancer.glances(Picture(pictures.read(shot.path, "", PIXELS, colour=True)))
        own = Track(snapshot.digests[str(shot.video)])
        rival = next((track for track in glances if track != own), None)
        near, is_a_frame = glances.get(own), shot.edit != "rearranged"
        for kind in sighting_odds.KINDS:
            found = [
                (is_a_frame, near and _at_its_moment(searcher, shot, own, near, kind)),
                (False, is_a_frame and near and _at_another_moment(searcher, shot, own, near, kind)),
                (False, is_a_frame and rival and _in_another_video(searcher, rival, glances[rival], kind)),
            ]
            yield from (Example(one.measures, kind, is_right, shot.video.name) for is_right, one in found if one)


def _at_its_moment(searcher: PictureSearcher, shot: Screenshot, track: Track, near: Near, kind: Kind) -> Found:
    moments = likely_moments(near, searcher.glancer.thumbnails(track))
    right = [one for one in moments if abs(one.time - shot.time) < 0.6]
    if not (right and (one := searcher.judged(track, right[:1], kind))):
        return None
    is_the_frame = abs(one.sighting.time - shot.time) < 0.1 or one.sighting.misfit < 0.5
    return one if kind == "thumbnails" or is_the_frame or shot.edit == "rearranged" else None


def _at_another_moment(searcher: PictureSearcher, shot: Screenshot, track: Track, near: Near, kind: Kind) -> Found:
    own_time = Span(shot.time, shot.time).padded(_ANOTHER_MOMENT[kind])
    moments = likely_moments(near, searcher.glancer.thumbnails(track), but=own_time)
    if not (moments and (one := searcher.judged(track, moments[:2], kind))):
        return None
    return one if change(shot, one.sighting.time, one.sighting.registration.shared()[1]) > _STILL_SHARE else None


def _in_another_video(searcher: PictureSearcher, track: Track, near: Near, kind: Kind) -> Found:
    moments = likely_moments(near, searcher.glancer.thumbnails(track))
    return searcher.judged(track, moments[:2], kind) if kind == "thumbnails" or moments[0].misfit < 3.5 else None


def fitted(rows: list[Example], kind: Kind) -> Networks:
    measures, _, labels, videos = map(np.array, zip(*(row for row in rows if row.kind == kind), strict=True))
    folds = np.array([crc32(video.encode()) % _FOLDS for video in videos])
    settings, unseen = {"hidden": 24, "decay": 4.0, "epochs": 100}, np.zeros(len(labels))
    for held in (folds == fold for fold in range(_FOLDS)):
        unseen[held] = fit_networks(measures[~held], labels[~held], count=2, **settings).odds(measures[held])
    threshold = np.quantile(unseen[~labels], 1 - FALSE_LOOKALIKES[kind])
    print(f"By {kind}, {np.mean(unseen[labels] > threshold):.1%} of {labels.sum()} pass, among {len(labels)} examples")
    networks = fit_networks(measures, labels, count=6, **settings)
    return networks._replace(offset=networks.offset - threshold)


def save(rows: list[Example]) -> None:
    parts = ((kind, fitted(rows, kind)._asdict()) for kind in sighting_odds.KINDS)
    np.savez(sighting_odds.SHIPPED, **{f"{kind} {name}": np.float32(own[name]) for kind, own in parts for name in own})


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("indexes", metavar="INDEX", nargs="+", type=Path)
    parser.add_argument("--wild", type=Path, default=Path("../shared/wild"))
    parser.add_argument("--work", type=Path, default=Path("results/pictures"), help="keeps the pictures")
    parser.add_argument("--fit", action="store_true", help="write the weights anew, from pictures of seed 1")
    parser.add_argument("--seed", type=int, default=31)
    parser.add_argument("--offline", action="store_true", help="search as if the videos' files were gone")
    given = parser.parse_args()
    library = Index(given.indexes, jobs=0)
    if given.fit:
        clips = sorted(map(Path, library.files()))
        save(list(examples(library, screenshots.make(clips, FITTED_PICTURES, given.work, 1, FITTED_EDITS))))
    else:
        with (given.wild / "manifest.csv").open(encoding="utf-8") as table:
            listed = [row for row in csv.DictReader(table) if not row["group"]]
        family_of = {str((given.wild / row["path"]).resolve()): row["family"] for row in listed}
        taken = screenshots.make(list(map(Path, family_of)), 300, given.work, given.seed, PLAIN_EDITS)
        with patch.object(Snapshot, "online", return_value=None) if given.offline else nullcontext():
            score(library, taken, family_of)
