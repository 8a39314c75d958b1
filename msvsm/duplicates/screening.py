"""Deciding how much of each sparse video must be described in full, for its copies to be found."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial

from msvsm.describe.sparse import sparse_slots, work_of
from msvsm.descriptions.collection import Track
from msvsm.descriptions.described import Detail
from msvsm.duplicates.leads import STRONG, Lead, find_leads
from msvsm.duplicates.overlaps import Overlaps
from msvsm.index.contents import IndexedFile
from msvsm.library import Index
from msvsm.media.clips import WHOLE
from msvsm.media.skimming import LONGEST_GAP
from msvsm.records import Span, covered_seconds, united
from msvsm.timing.spans import outside
from msvsm.work.jobs import Failure, Job, Shared, Step

SMALL_LIBRARY = 4e9
"""The work, about 80 CPU seconds, that is worth doing for a clip that is short enough to fall between two samples."""
_MARGIN = 8.0  # seconds that must be described around a lead or a match, for a search to see where it ends
_REACH, _GROWTH = 24.0, 3  # seconds that then are, and how many times more in each further round
_MOST = 1 / 3  # of a video; in place of more, all of it is described
_MOST_SAMPLES = 0.6  # a second; a skim that took more had to decode the file, as will any reading of a stretch
_SLIVER = 1.5  # seconds
_SHORT = 3 * LONGEST_GAP  # seconds of a video that holds only a few of another's samples
_HELD = 0.5  # of a clip, that explains where it is from
_MISSED = "it may have a copy, but was described only sparsely, and "


class Screen:
    """Has the index describe the stretches that leads and matches point to. Videos are known by their digests."""

    def __init__(self, index: Index, videos: Mapping[str, IndexedFile]) -> None:
        self._index, self._videos, self._handle = index, videos, index.snapshot_handle()
        self._sparse = {digest for digest, video in videos.items() if video.sparse}
        self._described: dict[str, list[Span]] = {}
        self._needed: dict[str, set[Span]] = defaultdict(set)
        self._likely: set[str] = set()  # those that need more on good evidence
        self._unreadable: dict[str, str] = {}  # why
        self._unsearched: dict[str, str] = {}

    @property
    def failures(self) -> dict[str, str]:
        """Why a copy of each of some videos may have been missed."""
        missed = {digest: cause for digest, cause in self._unreadable.items() if digest in self._likely}
        return self._unsearched | {digest: _MISSED + cause for digest, cause in missed.items()}

    def follow_leads(self, asked: Collection[str]) -> set[str]:
        """Describe whatever looks like some of the videos `asked` about. Returns the videos that gained."""
        if not self._sparse:
            return set()
        # A lookup finds a pair from either side, so the sparse one's will do.
        self._look_up(self._sparse if self._sparse <= set(asked) else asked, Detail.SPARSE)
        return self._describe_needed()

    def follow_matches(self, overlaps: Overlaps, asked: Collection[str]) -> set[str]:
        """Describe what lies around the matches so far, of picture or of sound. Returns the videos that gained."""
        for digest in self._sparse:
            for span in overlaps.matched(digest):
                self._need(digest, span, likely=True)
        return self._describe_needed() or self._rule_out_short_clips(overlaps, asked)

    def _look_up(self, digests: Iterable[str], detail: Detail) -> None:
        """Follow every strong lead. At first, also the best faint one of each short video, which has few chances."""
        handle, faint = self._index.snapshot_handle(), dict[str, Lead]()
        queries, others = (replace(handle, incomplete=one) for one in (detail, Detail.SPARSE))
        find = partial(find_leads, Shared(self._index.config), queries, others, Shared(frozenset(self._sparse)))

        def job(digest: str) -> Job[None]:
            try:
                [leads] = yield Step([partial(find, digest)])
            except Failure as failure:
                self._unsearched[digest] = str(failure)
                return
            for lead in (lead for lead in leads if lead.other in self._videos):
                if lead.strength >= STRONG:
                    self._follow(lead)
                elif detail is Detail.SPARSE:
                    for short in (one for one in (lead.video, lead.other) if self._videos[one].seconds < _SHORT):
                        faint[short] = max(lead, faint.get(short, lead))

        self._index.workers.run("Looking for candidates", [(self._videos[one].seconds, job(one)) for one in digests])
        for lead in faint.values():
            self._follow(lead)

    def _follow(self, lead: Lead) -> None:
        for digest, time in (lead.video, lead.time), (lead.other, lead.other_time):
            self._need(digest, Span(time, time), likely=lead.strength >= STRONG)

    def _need(self, digest: str, span: Span, *, likely: bool) -> None:
        if digest in self._sparse and outside(self._around(digest, span, _MARGIN), self._known(digest), _SLIVER):
            self._needed[digest].add(span)
            self._likely |= {digest} if likely else set()

    def _describe_needed(self) -> set[str]:
        """Each new stretch is looked up in its turn, and so leads on to the rest of a copy."""
        gained, reach = set[str](), _REACH
        while self._needed:
            needed, self._needed = self._needed, defaultdict(set)
            done = self._describe({digest: self._stretches(digest, spans, reach) for digest, spans in needed.items()})
            gained |= done
            if self._sparse:
                self._look_up(done, Detail.PARTIAL)
            reach *= _GROWTH
        return gained

    def _stretches(self, digest: str, needed: Iterable[Span], reach: float) -> list[Span]:
        """A match grows by its own length on both sides, so that a long one takes few rounds."""
        new = (self._around(digest, span, max(reach, span.seconds)) for span in needed)
        stretches, seconds = united([*self._known(digest), *new], across=LONGEST_GAP), self._videos[digest].seconds
        few_key_frames = len(self._times(digest, Detail.SPARSE)) > _MOST_SAMPLES * seconds
        return [WHOLE] if few_key_frames or covered_seconds(stretches) > _MOST * seconds else stretches

    def _rule_out_short_clips(self, overlaps: Overlaps, asked: Collection[str]) -> set[str]:
        """Only a full description is sure to show such a clip, so it is made where that costs little."""
        if not self._sparse or sum(work_of(self._videos[one].facts) for one in self._sparse) > SMALL_LIBRARY:
            return set()
        short = (one for one, video in self._videos.items() if video.facts.width and video.seconds < LONGEST_GAP + 2)
        clips = {one for one in short if overlaps.share(one, self._longer(overlaps.others(one))) < _HELD}
        films = self._sparse.intersection(asked) if clips.isdisjoint(asked) else self._sparse
        return self._describe({one: [WHOLE] for one in films}) if clips else set()

    def _longer(self, digests: Iterable[str]) -> list[str]:
        return [one for one in digests if self._videos[one].seconds >= LONGEST_GAP + 2]

    def _describe(self, wanted: Mapping[str, list[Span]]) -> set[str]:
        """Returns those that could be read. One that could not is not tried again."""
        if wanted := {digest: stretches for digest, stretches in wanted.items() if digest not in self._unreadable}:
            self._unreadable |= self._index.describe_further(wanted, "Looking closely")
        done = wanted.keys() - self._unreadable.keys()
        self._described |= {digest: wanted[digest] for digest in done}
        self._sparse -= {digest for digest in done if WHOLE in wanted[digest]}
        return done

    def _around(self, digest: str, span: Span, seconds: float) -> Span:
        """In whole seconds, as samples are."""
        start, end = span.padded(seconds).clipped(Span(0.0, self._videos[digest].seconds))
        return Span(float(math.floor(start)), float(math.ceil(end)))

    def _known(self, digest: str) -> list[Span]:
        """The stretches that are described in full, by this run or an earlier one."""
        if digest not in self._described:
            seconds = map(math.floor, self._times(digest, Detail.PARTIAL))
            self._described[digest] = united((Span(second, second + 1) for second in seconds), across=_SLIVER)
        return self._described[digest]

    def _times(self, digest: str, detail: Detail) -> list[float]:
        collection = replace(self._handle, incomplete=detail).open().collection
        description = collection.description(sparse_slots(self._index.config)[0], Track(digest))
        return [] if description is None else description["times"].tolist()
