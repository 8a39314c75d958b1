"""Pictures as queries: prints the figures of docs/sources.md, or fits the weights that decide on a picture.

INDEX holds ../shared/wild/videos; to fit, a second holds ../shared/footage/clips. Further ones add distractors.
"""

from __future__ import annotations

import csv
import time
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from zlib import crc32

import numpy as np
import screenshots
from measuring import print_header, print_row
from PIL import ImageChops
from screenshots import Screenshot

from msvsm import Index, Match
from msvsm.media import VideoFile, pictures
from msvsm.media.excerpts import frames_in
from msvsm.records import WHOLE_FRAME, Costs
from msvsm.search.pictures import PIXELS, Candidate, PictureSearcher, parts_of
from msvsm.verifiers.pixels import sighting_odds
from msvsm_eval.verifier.fitting import fit_networks

FITTED_FAMILIES = """drills car-racing napari marimo p5js london-traffic-cams face-closeups airport-apron
basketball-court manim-lessons""".split()  # noqa: SIM905 (those that the verifier was trained on)
FALSE_PICTURES = 0.015  # the share of the pictures for which the threshold lets a lookalike pass, when fitting
_FOLDS = 4
_CHANGED, _STILL_SHARE = 16, 0.005  # grey levels, and the share of the pixels that may change so in a still stretch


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
        match, other, family = best.get(str(shot.path)), false.get(str(shot.path)), families[str(shot.video)]
        verdict = verdict_on(match, shot)
        stray = other and ("lookalike" if families.get(other.ref_id) == family else "stranger")
        for group in "all", shot.edit, "fitted families" if family in FITTED_FAMILIES else "other families":
            counts.update((group, column) for column in ("pictures", verdict, stray))
    columns = "pictures", "right", "near", "wrong time", "wrong video", "no row", "lookalike", "stranger"
    print_header(f"{seconds:.2f} CPU s a picture, and {without:.2f} without its video", "", *columns)
    for group in "all", *screenshots.EDITS, "fitted families", "other families":
        print_row(group, *(counts[group, column] for column in columns))


def verdict_on(match: Match | None, shot: Screenshot) -> str:
    """Right, if the middle of its stretch is within a second or shows the same still picture; near, if an end is."""
    if not match or match.ref_id != str(shot.video):
        return "wrong video" if match else "no row"
    if abs((middle := sum(match.ref_span) / 2) - shot.time) <= 1:
        return "right"
    frames = (screenshots.frame_at(shot.video, time=at)[1].convert("L").reduce(2) for at in (middle, shot.time))
    if np.mean(np.asarray(ImageChops.difference(*frames)) > _CHANGED) < _STILL_SHARE:
        return "right"
    return "near" if match.ref_start - 1 <= shot.time <= match.ref_end + 1 else "wrong time"


def fit(index: Index, shots: list[Screenshot]) -> None:
    """A row for each candidate, by thumbnails and by the video's own frames. Those at a wrong moment are left out."""
    snapshot, seen, rows = index.snapshot_handle().open(), list[Candidate](), []

    class Recorder(PictureSearcher):
        def is_settled(self, by_thumbnails: Candidate, moments: int) -> bool:
            seen.append(by_thumbnails)
            return by_thumbnails.sighting.registration.fit < 0.4

    def own_frames(digest, spans):
        return frames_in(VideoFile(snapshot.names[digest][0]), spans, 320 * 180)

    searcher = Recorder(index.config, snapshot.collection, own_frames, Costs())
    for number, shot in enumerate(shots):
        picture, own = pictures.read(shot.path, "", PIXELS), snapshot.digests[str(shot.video)]
        found = searcher.candidates(picture, parts_of(picture) if number % 12 in (3, 4) else [WHOLE_FRAME])
        for one in {id(one): one for one in [*seen, *found]}.values():
            if one.track.video != own or abs(one.sighting.time - shot.time) < 1:
                rows.append((one.measures, one.track.video == own, number, crc32(shot.video.name.encode()) % _FOLDS))
        seen.clear()
    measures, labels, numbers, folds = map(np.array, zip(*rows, strict=True))
    settings, unseen = {"hidden": 24, "decay": 0.3, "epochs": 80}, np.zeros(len(labels))
    for held in (folds == fold for fold in range(_FOLDS)):
        unseen[held] = fit_networks(measures[~held], labels[~held], count=2, **settings).odds(measures[held])
    worst = [unseen[(numbers == number) & ~labels].max(initial=-99) for number in range(len(shots))]
    networks = fit_networks(measures, labels, count=4, **settings)
    networks = networks._replace(offset=networks.offset - np.quantile(worst, 1 - FALSE_PICTURES))
    np.savez(sighting_odds.SHIPPED, **{name: np.float32(array) for name, array in networks._asdict().items()})


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("indexes", metavar="INDEX", nargs="+", type=Path)
    parser.add_argument("--wild", type=Path, default=Path("../shared/wild"))
    parser.add_argument("--work", type=Path, default=Path("results/pictures"), help="keeps the pictures")
    parser.add_argument("--fit", action="store_true", help="write the weights anew, from 900 pictures of seed 1")
    parser.add_argument("--seed", type=int, default=3)
    given = parser.parse_args()
    library = Index(given.indexes, jobs=0)
    with (given.wild / "manifest.csv").open(encoding="utf-8") as table:
        listed = [row for row in csv.DictReader(table) if not row["group"]]
    family_of = {str((given.wild / row["path"]).resolve()): row["family"] for row in listed}
    if given.fit:
        fitted = [name for name, family in family_of.items() if family in FITTED_FAMILIES]
        fitted += sorted(library.files().keys() - family_of.keys())
        fit(library, screenshots.make(list(map(Path, fitted)), 900, given.work, seed=1))
    else:
        score(library, screenshots.make(list(map(Path, family_of)), 300, given.work, given.seed), family_of)
