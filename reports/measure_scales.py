"""Do three scales save time? MS-VSM by picture with one, two and three, among 1, 10 and 100 hours of references.

    python reports/measure_scales.py STAND_IN DISTRACTORS CACHE OUT

STAND_IN is one of MUSCLE. Where the real DISTRACTORS run out, their descriptions are used again with the quarters of
the frame exchanged. That keeps how common each word is, so these synthetic hours match by chance much as real ones do.
"""

import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from msvsm.config import Config, load_config
from msvsm.describe.cache import FeatureCache
from msvsm.describe.reading import Reader
from msvsm.descriptions.base import Description, Stack, joined
from msvsm.descriptions.collection import Collection, Segment, Track
from msvsm.descriptions.described import Described, Window
from msvsm.media import Source, VideoFile
from msvsm.records import Costs, Match, Span
from msvsm.search import Searcher
from msvsm.support.output import OutputFolder
from msvsm_datasets.base import source_of, videos_under
from msvsm_datasets.muscle import Muscle
from msvsm_eval.protocols import score
from msvsm_eval.report import style
from msvsm_eval.report.tables import Column, Table

HOURS = 1, 10, 100
TIMED = Span(0, 60)  # of the first query of ST2
PRESET = "paper-visual"
SCALES = {
    "One: fine": {"coarse": False, "fine": False, "slide": False, "step_seconds": 1 / 3, "least_matchings": 30},
    "Two: middle, fine": {"coarse": False, "slide": False},
    "Three": {"slide": False},
    "Three, sliding (the preset)": {},
}
_QUARTERS, _KEYS_A_QUARTER = 4, 24
_HOURS_A_SEGMENT = 10


class Row(NamedTuple):
    scales: str
    hours: int
    synthetic_hours: float
    cpu_seconds: float
    pairs: int
    q: float | None = None
    qs: float | None = None
    qf: float | None = None
    with_distractors: int | None = None


def as_reference(reader: Reader, source: Source) -> Described:
    survey = reader.survey(source)
    return Described.joined([reader.reference(source, survey, part, Costs(), ["picture"]) for part in survey.parts])


def as_query(reader: Reader, source: Source) -> Window:
    survey = reader.survey(source)
    return Window.joined([window for part in survey.parts for window in reader.query(source, survey, part, Costs())])


def distractors(real: list[Described], config: Config) -> Iterator[tuple[Description, float]]:
    """Each one's description and seconds: the real ones, and then 47 rearrangements of them."""
    for order, view, video in product(permutations(range(_QUARTERS)), (0, 1), real):
        description = config.detectors["picture"].stored_views(video.descriptions["picture"])[view].description
        quarter = description["keys"] // _KEYS_A_QUARTER % _QUARTERS
        keys = description["keys"] + (np.array(order)[quarter] - quarter) * _KEYS_A_QUARTER
        frames = np.repeat(np.arange(len(description["counts"])), description["counts"])
        yield {**description, "keys": np.sort(frames << 32 | keys).astype(np.uint32)}, video.seconds


def spliced(videos: Iterator[tuple[Description, float]], seconds: float) -> tuple[Description, float]:
    """The next videos as one of about this length. MUSCLE's references last an hour each."""
    parts, length = [], 0.0
    while length < seconds:
        description, own = next(videos)
        parts.append({**description, "times": description["times"] + length})
        length += own
    return joined(parts), length


def collections(movies: Mapping[str, Described], real: list[Described], config: Config) -> Iterator[Collection]:
    """One for each of HOURS, each holding the one before."""
    videos = distractors(real, config)
    new = {name: (movie.descriptions["picture"], movie.seconds) for name, movie in movies.items()}
    seconds, segments = {name: movie.seconds for name, movie in movies.items()}, []
    for hour in range(1, HOURS[-1] + 1):
        name = f"distractor {hour}"
        new[name] = spliced(videos, 3600 * hour - sum(seconds.values()))
        seconds[name] = new[name][1]
        if hour in HOURS or hour % _HOURS_A_SEGMENT == 0:
            stack = Stack.of(config.detectors["picture"], [description for description, _ in new.values()])
            segments.append(Segment("picture", list(map(Track, new)), stack))
            new = {}
        if hour in HOURS:
            yield Collection(segments, dict(seconds))


def searched(searcher: Searcher, queries: Mapping[str, Window], costs: Costs) -> list[Match]:
    return [match for name, window in queries.items() for match in searcher.search(name, [window], costs)]


def measure(muscle: Muscle, folder: Path, cache: Path) -> Iterator[Row]:
    reader, videos = Reader(load_config(PRESET), FeatureCache(cache), patience=600), muscle.find_videos()
    names = (name for name in videos.refs if "distractors" not in Path(str(videos.refs[name])).parts)
    movies = {name: as_reference(reader, source_of(name, videos.refs[name])) for name in names}
    queries = {name: as_query(reader, source_of(name, files)) for name, files in videos.queries.items()}
    real = [as_reference(reader, VideoFile(path)) for path in videos_under(folder)]
    real_hours = sum(video.seconds for video in (*movies.values(), *real)) / 3600
    timed = {name: replace(queries[name], span=TIMED) for name in islice(muscle.st2_queries, 1)}
    for hours, collection in zip(HOURS, collections(movies, real, reader.config), strict=True):
        for scales, settings in SCALES.items():
            config = load_config(PRESET, {f"detectors.picture.matcher.{key}": x for key, x in settings.items()})
            searcher, costs, began = Searcher(config, collection), Costs(), time.process_time()
            searched(searcher, timed, costs)
            row = Row(scales, hours, max(0, hours - real_hours), time.process_time() - began, costs.comparisons.total())
            if hours == HOURS[0] or not settings:  # the others would take hours
                matches = searched(searcher, queries, Costs())
                figures = score(muscle, matches).values
                with_distractors = sum(match.accepted and match.ref_id not in movies for match in matches)
                row = row._replace(
                    q=figures["q"], qs=figures["qs"], qf=figures["qf"], with_distractors=with_distractors
                )
            print(row, file=sys.stderr)
            yield row


def as_png(rows: list[Row], provenance: str) -> bytes:
    with style.print_style():
        figure = Figure(figsize=(style.PAGE, 2.9))
        titles = {"cpu_seconds": "CPU seconds", "pairs": "Pairs of frames scored"}
        for axes, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            for number, scales in enumerate(SCALES):
                own = [getattr(row, name) for row in rows if row.scales == scales]
                axes.loglog(HOURS, own, label=scales, **style.look(number))
            axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            axes.minorticks_off()
            axes.set_xticks(HOURS, list(map(str, HOURS)))
            axes.set(xlabel="Hours of references", ylabel=f"{title}\nfor a minute of a query")
            axes.grid(axis="y")
        style.legend(figure, axes.lines)
        style.stamp(figure, provenance)
        return style.rendered(figure)["png"]


def main(stand_in: Path, folder: Path, cache: Path, out: Path) -> None:
    muscle, written = Muscle(stand_in), OutputFolder(out, "scales.md", "scales.png")
    rows = list(measure(muscle, folder, cache))
    provenance = f"{muscle.provenance}; past {HOURS[-1] - rows[-1].synthetic_hours:.1f} hours, synthetic descriptions"
    columns = [Column("Scales"), Column("Hours", "d"), Column("Of them synthetic", ".1f"), Column("CPU (s)", ".2f")]
    columns += [Column("Pairs scored", ",d"), *(Column(name, ".3f") for name in ("Q", "QS", "QF"))]
    columns.append(Column("Matches with distractors", "d"))
    note = "CPU and pairs are for matching one minute of a query, by picture. The other columns are for all queries."
    table = Table("scales", "One, two and three scales", provenance, columns, rows, note)
    written.write("scales.md", table.as_markdown() + "\n![CPU time and pairs scored, against hours](scales.png)\n")
    written.write("scales.png", as_png(rows, provenance))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
