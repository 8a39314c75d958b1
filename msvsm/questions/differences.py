"""What was removed, added, replaced or moved between two cuts of one video, in picture and in sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from msvsm.errors import MediaError
from msvsm.library import Examination, Index
from msvsm.media import Source
from msvsm.questions import recuts, sameness
from msvsm.questions.conforming import BATCH, conform, without_overlaps
from msvsm.questions.recuts import BLUR, Change, Lengths
from msvsm.questions.sameness import Compare, Walk, followed
from msvsm.records import Match, Problem
from msvsm.search.chains import as_one, chains
from msvsm.timing.spans import agree, excerpt
from msvsm.work.jobs import Failure, Job, Step
from msvsm.work.watchdog import deadline

_SAME_OFFSET = 0.08  # seconds
_OTHER_SPEED = 0.1  # the share by which a shot's speed must differ from that of most, for the shot to count as changed


@dataclass(frozen=True)
class Differences:
    """The `changes` from the cut `old` to the cut `new`, in the order of the new one."""

    old: str
    new: str
    old_seconds: float
    new_seconds: float
    changes: list[Change]
    kept: list[Match]  # the stretches that stayed in their order: of the picture, or of the sound if there is none
    problems: list[Problem] = field(default_factory=list)


def differences(index: Index, old: Source, new: Source, found: Examination) -> Differences:
    """From what was `found` of `new` in an index that holds just `old`."""
    lengths, results = Lengths(index.files()[old.name].seconds, found.seconds[new.name]), []
    seen = [match for match in found.accepted() if match.evidence != "sound"]

    def job() -> Job[None]:
        try:
            results.extend(
                (yield Step([partial(_compared, old, new, seen, found.heard, lengths, index.workers.patience)]))
            )
        except Failure as failure:
            raise MediaError(f"{old.name} or {new.name}", str(failure)) from failure

    index.workers.run("Comparing what did not match", [(1.0, job())])
    [(changes, kept)] = results
    return Differences(old.name, new.name, *lengths, changes, kept, found.problems)


def _compared(
    old: Source, new: Source, seen: Sequence[Match], heard: Sequence[Match], lengths: Lengths, patience: float
) -> tuple[list[Change], list[Match]]:
    with deadline(patience * (1 + sum(lengths) / 10)):
        before, after = old.facts(), new.facts()
        main = max([*seen, *heard], key=lambda one: (one.evidence != "sound", one.query_span.seconds), default=None)
        main = replace(
            main or Match(new.name, old.name, 0, 1, 0, 1), query_seconds=lengths.new, ref_seconds=lengths.old
        )
        pictures, sounds = (_usable(own, main) for own in (seen, heard))
        if before.width and after.width:
            pictures = _to_the_frame(pictures, old, new)
            pictures = _shared(pictures, sounds, main, partial(sameness.compare_pictures, old, new))
        if before.has_sound and after.has_sound:
            compare = partial(sameness.compare_sounds, sameness.Sound(old), sameness.Sound(new))
            sounds = _shared(sounds, pictures, main, compare, first=_along(sounds, pictures))
    kept = recuts.in_order(pictures)
    sound_kept = recuts.in_order(sounds, favoured=kept)
    of_picture = Lengths(lengths.old * bool(before.width), lengths.new * bool(after.width))
    of_sound = Lengths(lengths.old * before.has_sound, lengths.new * after.has_sound)
    in_picture = recuts.changes_of("picture", pictures, kept, of_picture)
    in_sound = recuts.changes_of("sound", sounds, sound_kept, of_sound)
    return recuts.merged(in_picture, in_sound, sound_kept), kept or sound_kept


def _usable(matches: Sequence[Match], main: Match) -> list[Match]:
    """Those that play as the `main` one does. A shot that was slowed, reversed or flipped has been changed."""
    alike = (
        one
        for one in matches
        if one.speed > 0
        and (one.still or abs(one.speed / main.speed - 1) < max(_OTHER_SPEED, 0.3 / one.query_span.seconds))
        and (one.evidence == "sound" or one.mirrored == main.mirrored)
    )
    return _joined([replace(one, query_seconds=main.query_seconds) for one in alike])


def _to_the_frame(matches: Sequence[Match], old: Source, new: Source) -> list[Match]:
    """With exact edges, if there are cuts to place. An index has only three frames a second."""
    moving = sorted(
        recuts.one_to_one((one for one in matches if not one.still), [], BLUR["picture"]),
        key=lambda one: one.query_start,
    )
    if len(moving) < 2:
        return list(matches)
    batches = (moving[first : first + BATCH] for first in range(0, len(moving), BATCH))
    exact = without_overlaps([shot for batch in batches for shot in conform(new, batch, {old.name: old}, 0.0)])
    return exact + [one for one in matches if one.still]


def _along(sounds: Sequence[Match], pictures: Sequence[Match]) -> list[Match]:
    """The sound that stays with its picture. It goes first, since silence or a jingle fits in many other places too."""
    pairs = ((sound, picture) for sound in sounds for picture in pictures if agree(sound, picture, BLUR["picture"]))
    return [excerpt(picture, picture.query_span.clipped(sound.query_span)) for sound, picture in pairs]


def _shared(
    own: Sequence[Match], guides: Sequence[Match], main: Match, compare: Compare, first: Sequence[Match] | None = None
) -> list[Match]:
    """What the cuts share in one track, one to one.

    That is its `own` matches, those of them that go `first`, and what is the same beside them or along the other
    track's, the `guides`. A still picture's offset is a guess, so it gets only what is left.
    """
    moving = [one for one in own if not one.still]
    shared = recuts.one_to_one(moving if first is None else first, [], BLUR["picture"])
    shared = recuts.one_to_one(moving, followed(shared, _inwards(guides, shared, main), compare), BLUR["picture"])
    shared = followed(shared, [*_outwards(shared), *_from_the_ends(main)], compare)
    with_stills = recuts.one_to_one((one for one in own if one.still), shared, BLUR["picture"])
    return _joined(followed(with_stills, _outwards(with_stills[len(shared) :]), compare))


def _inwards(guides: Sequence[Match], shared: Sequence[Match], main: Match) -> Iterator[Walk]:
    for part in (part for guide in guides for part in recuts.unused(guide, shared, sameness.STEP)):
        along = replace(part, query_box=main.query_box, ref_box=main.ref_box, mirrored=main.mirrored)
        yield Walk(along, part.query_start, 1, part.query_span.seconds)
        yield Walk(along, part.query_end, -1, part.query_span.seconds)


def _outwards(shared: Sequence[Match]) -> list[Walk]:
    return [walk for one in shared for walk in (Walk(one, one.query_end, 1), Walk(one, one.query_start, -1))]


def _from_the_ends(main: Match) -> list[Walk]:
    old, new, speed = main.ref_seconds, main.query_seconds, main.speed
    head = replace(main, query_start=0.0, query_end=1.0, ref_start=0.0, ref_end=speed)
    tail = replace(main, query_start=new - 1, query_end=new, ref_start=old - speed, ref_end=old)
    return [Walk(head, 0.0, 1), Walk(tail, new, -1)]


def _joined(matches: Sequence[Match]) -> list[Match]:
    return [as_one(chain) for chain in chains(matches, longest_gap=2 * sameness.STEP, tolerance=_SAME_OFFSET)]
