"""A stand-in for MUSCLE-VCD-2007: spliced movies, and edited excerpts, alone (ST1) or hidden in other video (ST2)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from msvsm.errors import DataError
from msvsm.support.names import clock
from msvsm_datasets.base import edit_key
from msvsm_datasets.muscle import NOT_A_COPY, ST1_FILE, ST2_FILE
from msvsm_datasets.standin.clip import FPS
from msvsm_datasets.standin.edits import Random
from msvsm_datasets.standin.plan import (
    Cut,
    Passage,
    Plan,
    Source,
    excerpt,
    length,
    originals_and_others,
    shuffled,
    some_stretch,
)

SHORTEST_COPY = 25  # seconds, as in the benchmark
FIRST_DISTRACTOR = 1001  # the number of its movie

# Half of the copies have new sound, so that sound alone cannot answer. The non-copies carry edits too.
ST1_COPIES = (
    "colour+blur",
    "re-encoding+colour+crop+dubbed",
    "strong compression",
    "camcording+subtitles",
    "colour+noise+dubbed",
    "inset+degraded sound",
    "camcording+dubbed",
    "flip+dubbed",
    "resize+subtitles+dubbed",
    "borders+logo+degraded sound",
)
ST1_OTHERS = ("re-encoding", "subtitles+logo", "colour+borders", "camcording", "resize+blur")
ST2_COPIES = (
    "crop",
    "colour+dubbed",
    "logo+subtitles+dubbed",
    "blur+degraded sound",
    "borders+dubbed",
    "flip",
    "noise+colour+dubbed",
    "camcording",
    "crop+logo+dubbed",
    "grey+subtitles+degraded sound",
    "inset",
    "blur+colour+dubbed",
)


@dataclass(frozen=True)
class MuscleRecipe:
    movies: int
    movie_seconds: int
    longest_copy: int
    st1: tuple[int, int]  # copies and non-copies
    st2: tuple[int, ...]  # segments in each query
    gap_seconds: tuple[int, int]  # the least and most between two segments
    generated_sources: int

    def plan(self, sources: Sequence[Source], rng: Random) -> Plan:
        originals, others = originals_and_others(sources, rng)
        movies = _movies(originals, self, rng)
        if not movies:
            raise DataError(f"too little footage: the videos that may be copied must add up to {SHORTEST_COPY + 2} s")
        planner = _Planner(Plan(), self, rng, movies, cycle(others), cycle(shuffled(list(movies), rng)))
        for name, cuts in movies.items():
            planner.add(f"master/{name}", [Passage(cuts)])
        copies, non_copies = self.st1
        tasks = [(True, edits) for edits in ST1_COPIES[:copies]] + [(False, edits) for edits in ST1_OTHERS[:non_copies]]
        for number, (is_copy, edits) in enumerate(shuffled(tasks, rng), start=1):
            planner.add_st1(f"ST1Query{number}", edits, is_copy=is_copy)
        st2_edits = cycle(shuffled(ST2_COPIES, rng))
        for number, segments in enumerate(self.st2, start=1):
            planner.add_st2(f"ST2Query{number}", [next(st2_edits) for _ in range(min(segments, len(movies)))])
        return planner.plan

    def list_distractor(self, plan: Plan, number: int, extension: str) -> str:
        return f"movie{FIRST_DISTRACTOR + number}{extension}"


SMALL = MuscleRecipe(
    movies=10, movie_seconds=36, longest_copy=26, st1=(10, 5), st2=(4, 4, 4), gap_seconds=(4, 8), generated_sources=33
)
FULL = MuscleRecipe(
    movies=24, movie_seconds=45, longest_copy=36, st1=(10, 5), st2=(6, 8, 7), gap_seconds=(6, 14), generated_sources=75
)


def _movies(originals: Sequence[Source], recipe: MuscleRecipe, rng: Random) -> dict[str, list[Cut]]:
    """No source is in two movies, so a copy has one right answer."""
    wanted = recipe.movie_seconds * FPS
    # A movie is several sources where there are plenty, and may be a single one where they are few.
    longest = max(wanted // 2, wanted * recipe.movies // max(1, len(originals)))
    movies: list[list[Cut]] = [[]]
    for source in originals:
        if length(movies[-1]) >= wanted:
            movies.append([])
        movies[-1].append(some_stretch(source, min(longest, wanted), rng).whole())
    usable = [cuts for cuts in movies if length(cuts) >= (SHORTEST_COPY + 2) * FPS][: recipe.movies]
    return {f"movie{number}": cuts for number, cuts in enumerate(usable, start=1)}


@dataclass
class _Planner:
    plan: Plan
    recipe: MuscleRecipe
    rng: Random
    movies: dict[str, list[Cut]]
    others: Iterator[Source]
    next_movie: Iterator[str]

    def add(self, name: str, passages: Sequence[Passage]) -> None:
        self.plan.add({f"{name}.mpg": passages}, self.rng)

    def add_st1(self, query: str, edits: str, *, is_copy: bool) -> None:
        movie, _, cuts = self._copy(query, edits) if is_copy else (NOT_A_COPY, 0, self._unrelated(SHORTEST_COPY))
        self.add(f"st1/{query}", [Passage(cuts, edits.split("+"))])
        self.plan.annotate(ST1_FILE, query, movie, separator=" ")

    def add_st2(self, query: str, segment_edits: Sequence[str]) -> None:
        passages = [self._gap()]
        for edits in segment_edits:
            start = sum(length(passage.cuts) for passage in passages) // FPS
            movie, movie_start, cuts = self._copy(query, edits)
            passages += [Passage(cuts, edits.split("+")), self._gap()]
            times = clock(start), clock(start + length(cuts) // FPS)
            self.plan.annotate(ST2_FILE, query, *times, movie, "0" + clock(movie_start), separator=" ")
        self.add(f"st2/{query}", passages)

    def _copy(self, query: str, edits: str) -> tuple[str, int, list[Cut]]:
        """The movie to copy, the second at which the truth says that the copy starts, and the copy's cuts.

        The truth counts whole seconds, but a real copy starts anywhere, so its samples are out of phase.
        """
        movie = next(self.next_movie)
        self.plan.edits[edit_key(query, movie)] = edits
        available = length(self.movies[movie]) // FPS
        seconds = int(self.rng.integers(SHORTEST_COPY, min(self.recipe.longest_copy, available - 2) + 1))
        start = int(self.rng.integers(1, available - seconds))
        first = start * FPS + int(self.rng.integers(1 - FPS // 2, FPS // 2))
        return movie, start, excerpt(self.movies[movie], first, seconds * FPS)

    def _gap(self) -> Passage:
        return Passage(self._unrelated(int(self.rng.integers(*self.recipe.gap_seconds, endpoint=True))))

    def _unrelated(self, seconds: int) -> list[Cut]:
        cuts: list[Cut] = []
        while remaining := seconds * FPS - length(cuts):
            cuts.append(some_stretch(next(self.others), min(remaining, 13 * FPS), self.rng).whole())
        return cuts
