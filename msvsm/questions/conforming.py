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
from msvsm.records import WHOLE_FRAME, Match, Span
from msvsm.timing.alignment import Alignment
from msvsm.timing.sampling import spacing_of
from msvsm.timing.spans import excerpt, within
from msvsm.verifiers.pixels import thumbnails
from msvsm.verifiers.pixels.superposing import Superposition
from msvsm.verifiers.pixels.thumbnails import Thumbnails
from msvsm.work.watchdog import deadline

BATCH = 24  # matches whose frames can be held at once
_PIXELS = 320 * 180
_REACH = 0.9  # seconds to either side of a match's edge in which the cut is sought
_SLACK = 1.0  # seconds by which a match's offset may be wrong
_STEPS_A_FRAME = 4  # of the offsets that are tried
_EDGE_SHIFTS = 49  # that are tried at either edge of a shot at another speed
_OTHER_SPEED = 0.01  # the gain in correlation that any speed but 1 needs
_PRESENT = 0.75  # the share of a shot's usual fit that each of its frames needs
_LEAST_FIT = 0.4  # below which the frames are no help, as under a moving crop
_SURE_FIT, _SURE_CHANGES = 0.75, 0.35  # correlations, of frames and of their changes, that confirm a near miss
_EARLY = 0.002  # seconds; time stamps are rounded


class Conformed(NamedTuple):
    """A match whose edges and offset are those of frames, and how well each frame near those edges fits it."""

    match: Match
    times: Floats
    fits: Floats
    confirmed: bool = False  # whether those frames leave no doubt


def conform(query: Source, matches: Sequence[Match], sources: Mapping[str, Source], patience: float) -> list[Conformed]:
    """Each match made exact. One whose source is not among `sources`, or is no help, stays as it is, with no frames.

    A rejected match is accepted if its frames leave no doubt.
    """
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


def _conformed(match: Match, query: Thumbnails, source: Thumbnails) -> Conformed | None:
    inside = within(query.times, match.query_span.padded(-min(0.1, match.query_span.seconds / 4)))
    if min(inside.sum(), len(source.times)) < 2:
        return None
    # While a camera pans, a wrong offset looks like a shifted crop. So the whole frames are tried too.
    framings = dict.fromkeys([replace(match, query_box=WHOLE_FRAME, ref_box=WHOLE_FRAME), match])
    tried = {framed: pairing for framed in framings if (pairing := _pairing(framed, query, source, inside))}
    match = max(tried, key=lambda framed: tried[framed].fits[inside].mean())
    alignment, cols, seen, known, fits = tried[match]
    blank = ~seen.any(axis=1) & ~known.any(axis=1)
    if not (inside & ~blank).any() or (usual := float(np.median(fits[inside & ~blank]))) < _LEAST_FIT:
        return None
    gains = np.where(blank, np.where(within(query.times, match.query_span), 1e-3, -1e-3), fits - _PRESENT * usual)
    first, last = _run_around(gains, int(np.searchsorted(query.times, sum(match.query_span) / 2)))
    span = Span(float(query.times[first]), float(query.times[last]) + spacing_of(query.times, 0))
    # Its source starts at the very frame that it starts with, rather than at some moment within that.
    exact = Alignment(float(source.times[cols[first]]) - alignment.speed * span.start, alignment.speed).ref_span(span)
    changes = _agreement(np.diff(seen[first : last + 1], axis=0), np.diff(known[first : last + 1], axis=0))
    confirmed = bool(np.quantile(fits[inside], 0.25) > _SURE_FIT and changes > _SURE_CHANGES)
    shot = replace(excerpt(match, span), ref_start=exact.start, ref_end=exact.end, speed=alignment.speed)
    return Conformed(replace(shot, accepted=match.accepted or confirmed), query.times, fits, confirmed)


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
    return _Pairing(alignment, cols, seen, known[cols], table[np.arange(len(cols)), cols] * there)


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
