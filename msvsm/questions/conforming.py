"""Making the matches of an edit exact to the frame, by comparing every frame near each cut with its source's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from msvsm.descriptions.base import Floats
from msvsm.errors import MediaError
from msvsm.media import Source
from msvsm.media.excerpts import frames_in
from msvsm.questions import jump_cuts
from msvsm.records import WHOLE_FRAME, Match, Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import spacing_of
from msvsm.timing.spans import excerpt, within
from msvsm.verifiers.pixels import thumbnails
from msvsm.verifiers.pixels.superposing import Superposition
from msvsm.verifiers.pixels.thumbnails import Frames, Thumbnails
from msvsm.work.watchdog import deadline

BATCH = 24  # matches whose frames can be held at once
_PIXELS = 320 * 180
_REACH = 0.9  # seconds to either side of a match's edge in which the cut is sought
_EDGE_BLUR = 0.1  # seconds at either end of a match that are often another shot's
_SLACK = 1.0  # seconds by which a match's offset may be wrong
_STEPS_A_FRAME = 4  # of the offsets that are tried
_EDGE_SHIFTS = 49  # that are tried at either edge of a shot at another speed
_OTHER_SPEED = 0.01  # the gain in correlation that any speed but 1 needs
_PRESENT = 0.75  # the share of a shot's usual fit that each of its frames needs
_ELSEWHERE = 0.1  # by how much a frame falls short of that, if it is from another moment
_LEAST_FIT = 0.4  # below which the frames are no help, as under a moving crop
_SURE_FIT, _SURE_CHANGES = 0.75, 0.35  # correlations, of frames and of their changes, that confirm a near miss
_CLEAR_CHANGES = 0.85  # the correlation of changes below which other offsets are tried
_WIDE_SLACK = 5.0  # seconds by which an offset may then be wrong
_LONGEST_TRACED, _MOST_DROPPED = 300.0, 60.0  # seconds: of a match that is searched for jump cuts, and that they drop
_AT_ONCE = 20.0  # seconds of a match whose frames are then held
_CLEARLY_BETTER, _FAR_BETTER = 0.1, 0.7  # in `jump_cuts.misfits`: for a whole match, and for one frame
_EARLY = 0.002  # seconds; time stamps are rounded


class Conformed(NamedTuple):
    """A match whose edges and offset are those of frames, and how well each frame near those edges fits it."""

    match: Match
    times: Floats
    fits: Floats
    confirmed: bool = False  # whether those frames leave no doubt
    is_strained: bool = False  # whether they suggest a jump cut, or another moment of the same take

    @property
    def misfit(self) -> float:
        """The mean over those of its own frames that were compared."""
        own = self.fits[within(self.times, self.match.query_span)]
        return float(jump_cuts.misfits(own).mean()) if len(own) else 0.0


def conform(query: Source, matches: Sequence[Match], sources: Mapping[str, Source], patience: float) -> list[Conformed]:
    """Each match made exact, and split at any jump cuts.

    One whose source is not among `sources`, or is no help, stays as it is, with no frames. A rejected match is
    accepted if its frames leave no doubt.
    """
    shots, parts = [], []
    for match, shot in zip(dict.fromkeys(matches), _at_their_edges(query, matches, sources, patience), strict=True):
        own: list[Match] = []
        if shot.is_strained and (shot.match.accepted or np.median(shot.fits) > _SURE_FIT):
            claimed = match.query_span.padded(-_EDGE_BLUR)
            either = Span(min(shot.match.query_start, claimed.start), max(shot.match.query_end, claimed.end))
            with suppress(MediaError):
                own = _traced(excerpt(shot.match, either), query, sources[match.ref_path], patience)
        parts += own
        shots += [] if own else [shot]
    batches = (parts[first : first + BATCH] for first in range(0, len(parts), BATCH))
    return shots + [shot for batch in batches for shot in _at_their_edges(query, batch, sources, patience)]


def _at_their_edges(
    query: Source, matches: Sequence[Match], sources: Mapping[str, Source], patience: float
) -> list[Conformed]:
    done = {match: Conformed(match, np.empty(0), np.empty(0)) for match in matches}
    online = [match for match in matches if match.ref_path in sources]
    shown = _read(query, [span for match in online for span in _edges(match)], patience)
    for path in {match.ref_path for match in online}:
        own = [match for match in online if match.ref_path == path]
        spans = {one: [excerpt(one, span).ref_span.padded(_SLACK) for span in _edges(one)] for one in own}
        with suppress(MediaError):
            source = _read(sources[path], [span for both in spans.values() for span in both], patience)
            for match in own:
                done[match] = _conformed(match, _in(shown, _edges(match)), _in(source, spans[match])) or done[match]
    return list(done.values())


def _traced(match: Match, query: Source, source: Source, patience: float) -> list[Match]:
    """The shots in a match, from all its frames and a wider stretch of its source. Empty if it is best as it is."""
    low, high = sorted(match.ref_time(edge) - edge for edge in match.query_span)
    if match.speed < 0 or match.query_span.seconds > _LONGEST_TRACED or high - low > _MOST_DROPPED:
        return []
    parts, offsets = [], np.empty(0)
    edges = np.linspace(*match.query_span, 2 + int(match.query_span.seconds / _AT_ONCE)) - _EARLY
    for start, end in pairwise(edges.tolist()):
        shown = _read(query, [Span(start, end)], patience)
        known = _read(source, [Span(start + low, end + high).padded(_WIDE_SLACK)], patience)
        if min(len(shown.times), len(known.times)) < 2:
            return []
        if not len(offsets):
            offsets = np.arange(low - _WIDE_SLACK, high + _WIDE_SLACK, spacing_of(known.times, 0) / 2)
        own = _showing(known.times, np.array([match.ref_time(time) for time in shown.times]))
        table, rows = jump_cuts.misfits(_all_fits(match, shown.frames, known.frames, own)), np.arange(len(own))
        costs = table[rows[:, None], _showing(known.times, shown.times[:, None] + offsets)]
        parts.append((shown.times, costs, table[rows, own]))
    times, costs, own_costs = map(np.concatenate, zip(*parts, strict=True))
    shots, cost = jump_cuts.pieces(match, times, offsets, costs, 2 * float(offsets[1] - offsets[0]))
    return shots if cost < own_costs.mean() - _CLEARLY_BETTER else []


def _all_fits(match: Match, shown: Frames, known: Frames, paired: np.ndarray) -> Floats:
    """Of each frame that is `shown` with each that is `known`: the better of under the match's boxes, and whole."""
    fits = np.zeros((len(shown), len(known)), np.float32)
    for framed in dict.fromkeys([_whole(match), match]):
        if laid := Superposition.of(framed, shown, known):
            laid = laid if framed == _whole(match) else laid.fitted(shown, known[paired])
            fits = np.maximum(fits, np.tensordot(laid.of_query(shown), laid.of_ref(known), ((1, 2), (1, 2))))
    return fits


def _whole(match: Match) -> Match:
    return replace(match, query_box=WHOLE_FRAME, ref_box=WHOLE_FRAME)


def without_overlaps(shots: Sequence[Conformed]) -> list[Match]:
    """The matches in order. Frames that two claim, as at a jump cut, go to the one that they fit better."""
    shots = sorted(shots, key=lambda one: sum(one.match.query_span))
    spans = [shot.match.query_span for shot in shots]
    for n, (earlier, later) in enumerate(pairwise(shots)):
        if spans[n].end > spans[n + 1].start:
            cut = _cut_between(earlier, later, Span(spans[n + 1].start, spans[n].end))
            spans[n], spans[n + 1] = Span(spans[n].start, cut), Span(cut, spans[n + 1].end)
    return [excerpt(shot.match, span) for shot, span in zip(shots, spans, strict=True) if span.seconds > _EARLY]


def _cut_between(earlier: Conformed, later: Conformed, shared: Span) -> float:
    if not (len(earlier.times) and len(later.times)):
        return shared.end if len(earlier.times) else shared.start
    times = earlier.times[(earlier.times > shared.start - _EARLY) & (earlier.times < shared.end - _EARLY)]
    lead = np.interp(times, earlier.times, earlier.fits) - np.interp(times, later.times, later.fits)
    return float(np.r_[times, shared.end][np.r_[0, np.cumsum(lead)].argmax()])


def _edges(match: Match) -> list[Span]:
    return [Span(edge - _REACH, edge + _REACH) for edge in match.query_span]


def time_to_read(spans: Sequence[Span], patience: float) -> float:
    """The seconds after which a reading of these spans counts as hung, even if it must start at the start."""
    return patience * (1 + len(spans) + max(spans, default=Span(0, 0)).end / 60)


def _read(source: Source, spans: Sequence[Span], patience: float) -> Thumbnails:
    with deadline(time_to_read(spans, patience)):
        small = [thumbnails.plain(np.array([time]), [frame]) for time, frame in frames_in(source, spans, _PIXELS)]
    return Thumbnails(*map(np.concatenate, zip(thumbnails.plain(np.empty(0), []), *small, strict=True)))


def _in(frames: Thumbnails, spans: Sequence[Span]) -> Thumbnails:
    chosen = np.logical_or.reduce([within(frames.times, span) for span in spans])
    return Thumbnails(frames.times[chosen], frames.frames[chosen])


class _Pairing(NamedTuple):
    """The detail of each of the query's frames, and of the source's frame that an alignment gives it."""

    alignment: Alignment
    cols: np.ndarray
    seen: Floats
    known: Floats
    fits: Floats
    is_elsewhere: np.ndarray  # as past a jump cut, where a frame still fits well, but a distant one far better


def _conformed(match: Match, query: Thumbnails, source: Thumbnails) -> Conformed | None:
    inside = within(query.times, match.query_span.padded(-min(_EDGE_BLUR, match.query_span.seconds / 4)))
    if min(inside.sum(), len(source.times)) < 2:
        return None
    # While a camera pans, a wrong offset looks like a shifted crop. So the whole frames are tried too.
    framings = dict.fromkeys([_whole(match), match])
    tried = {framed: pairing for framed in framings if (pairing := _pairing(framed, query, source, inside))}
    match = max(tried, key=lambda framed: tried[framed].fits[inside].mean())
    alignment, cols, seen, known, fits, is_elsewhere = tried[match]
    blank = ~seen.any(axis=1) & ~known.any(axis=1)
    if not (inside & ~blank).any() or (usual := float(np.median(fits[inside & ~blank]))) < _LEAST_FIT:
        return None
    gains = np.where(blank, np.where(within(query.times, match.query_span), 1e-3, -1e-3), fits - _PRESENT * usual)
    gains = np.where(is_elsewhere, np.minimum(gains, -_ELSEWHERE), gains)
    first, last = _run_around(gains, int(np.searchsorted(query.times, sum(match.query_span) / 2)))
    span = Span(float(query.times[first]), float(query.times[last]) + spacing_of(query.times, 0))
    # Its source starts at the very frame that it starts with, rather than at some moment within that.
    exact = Alignment(float(source.times[cols[first]]) - alignment.speed * span.start, alignment.speed).ref_span(span)
    changes = _agreement(np.diff(seen[first : last + 1], axis=0), np.diff(known[first : last + 1], axis=0))
    confirmed = bool(np.quantile(fits[inside], 0.25) > _SURE_FIT and changes > _SURE_CHANGES)
    shot = replace(excerpt(match, span), ref_start=exact.start, ref_end=exact.end, speed=float(alignment.speed))
    # Changes are compared in thirds, since a jump cut may leave most of a match as it should be.
    thirds = np.array_split(np.arange(first, last + 1), 3)
    least = min(_agreement(np.diff(seen[rows], axis=0), np.diff(known[rows], axis=0)) for rows in thirds)
    has_shrunk = span.overlap(match.query_span) < match.query_span.seconds - _REACH / 2
    is_strained = alignment.speed != 1 or least < _CLEAR_CHANGES or has_shrunk
    return Conformed(replace(shot, accepted=match.accepted or confirmed), query.times, fits, confirmed, is_strained)


def _pairing(match: Match, query: Thumbnails, source: Thumbnails, inside: np.ndarray) -> _Pairing | None:
    """Under the match's boxes, by the frames of the query that are surely `inside` it."""
    if not (laid := Superposition.of(match, query.frames, source.frames)):
        return None
    known, step = laid.of_ref(source.frames).reshape(len(source.times), -1), spacing_of(source.times, 0)
    for _ in range(2):  # a crop is fitted best once the frames are paired rightly, and the pairing gains in turn
        seen = laid.of_query(query.frames).reshape(len(query.times), -1)
        table = seen @ known.T
        alignment = _best_alignment(match, query.times[inside], source.times, table[inside], step)
        cols = _showing(source.times, alignment.ref_time(query.times))
        before, laid = laid, laid.fitted(query.frames[inside], source.frames[cols[inside]])
        if laid is before:
            break
    there = within(alignment.ref_time(query.times) + _EARLY, Span(source.times[0], source.times[-1] + step))
    # A change of frame rate may take the frame before or after.
    near = np.take_along_axis(table, np.clip(cols[:, None] + [-1, 0, 1], 0, len(known) - 1), axis=1)
    is_elsewhere = jump_cuts.misfits(near.max(axis=1)) > jump_cuts.misfits(table.max(axis=1)) + _FAR_BETTER
    return _Pairing(alignment, cols, seen, known[cols], near[:, 1] * there, is_elsewhere)


def _best_alignment(match: Match, times: Floats, source_times: Floats, table: Floats, step: float) -> Alignment:
    """`table` has the fit of the query's frame at each of `times` with each of the source's."""
    middle, (start, end) = sum(match.query_span) / 2, match.query_span
    shifts = sorted(np.arange(-_SLACK, _SLACK, step / _STEPS_A_FRAME), key=abs)  # so that a tie changes least
    tried = [Alignment(match.ref_time(middle) + shift - middle, 1.0) for shift in shifts]
    if abs(match.speed - 1) * (end - start) > step:
        for early, late in product(np.linspace(-_SLACK / 2, _SLACK / 2, _EDGE_SHIFTS), repeat=2):
            speed = (match.ref_time(end) + late - match.ref_time(start) - early) / (end - start)
            tried.append(Alignment(match.ref_time(start) + early - speed * start, speed))
    offsets, speeds = np.array(tried).T
    cols = _showing(source_times, offsets[:, None] + speeds[:, None] * times)
    return tried[int((table[np.arange(len(times)), cols].mean(axis=1) - _OTHER_SPEED * (speeds != 1)).argmax())]


def _showing(frame_times: Floats, times: Floats) -> np.ndarray:
    """The frame that is on show at each time."""
    return (np.searchsorted(frame_times, times + _EARLY, "right") - 1).clip(0)


def _run_around(gains: Floats, middle: int) -> tuple[int, int]:
    """The first and the last frame of the run through `middle` whose gains add up to the most."""
    middle = min(max(middle, 1), len(gains) - 1)
    return middle - 1 - int(np.cumsum(gains[:middle][::-1]).argmax()), middle + int(np.cumsum(gains[middle:]).argmax())


def _agreement(ours: Floats, theirs: Floats) -> float:
    return float(np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))
