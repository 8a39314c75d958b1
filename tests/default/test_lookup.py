"""The lookups of `default`, against brute force, and however the references are split or shared out."""

import pickle
from functools import cache, partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footage import RATE, scene, tune
from msvsm.descriptions.shares import SharedStacks
from msvsm.detectors import hamming_index
from msvsm.detectors.base import Stack
from msvsm.detectors.hamming_index import Neighbours
from msvsm.detectors.keypoints import Keypoints, lookup, poses, second_look, sorting
from msvsm.detectors.keypoints.points import Points
from msvsm.detectors.probes import Probes, crowded, size_of
from msvsm.detectors.robust_haitsma import RobustHaitsma
from msvsm.media import SOUND_RATE, Clip
from msvsm.records import Span

seeds = st.integers(0, 999)
splits = st.lists(st.integers(0, 2550), max_size=4).map(sorted)


def shared_out(stacks, count):
    """As on a cluster: each share gets a pickled task, and sees only its own stacks."""

    def ask(task):
        shares = (list(range(first, len(stacks), count)) for first in range(min(count, len(stacks))))
        return [(own, pickle.loads(pickle.dumps(task))([stacks[n] for n in own])) for own in shares]

    return SharedStacks(stacks, ask)


def neighbours(codes, weak, flips, known, cuts, shares):
    stacks = [Stack({}, {}, hamming_index.build(known[own], own)) for own in np.split(np.arange(len(known)), cuts)]
    probing = partial(Probes.of, codes, weak, flips, len(known))
    crowds = crowded(probing, shared_out(stacks, shares) if shares > 1 else stacks)
    by_share = ([stack.lookup for stack in stacks[first::shares]] for first in range(min(shares, len(stacks))))
    found = [one for tables in by_share for one in probing().near(tables, 14, crowds)]
    return sorted(triple for one in found for triple in zip(one.asked, one.entry, one.distance, strict=True))


def by_brute_force(codes, weak, flips, known):
    """For 2,550 codes, whose prefix is 8 bits."""
    for asked, (code, bits) in enumerate(zip(codes, weak, strict=True)):
        probes = [code]
        for bit in bits[bits < 8][:flips]:
            probes += [probe ^ np.uint64(1 << 63 - int(bit)) for probe in probes]
        for probe in probes:
            buckets = ((np.flatnonzero((known ^ probe) >> 64 - n == 0), most) for n, most in LIMITS.items())
            for entry in next((bucket for bucket, most in buckets if len(bucket) <= most), []):
                if (distance := np.bitwise_count(code ^ known[entry])) <= 14:
                    yield asked, entry, distance


LIMITS = {8: 240, 14: 300, 28: 2000}


@settings(max_examples=60)
@given(seeds, st.integers(0, 3), splits, st.sampled_from([0, 100, 250, 400, 2100]), st.integers(1, 3))
def test_near_codes_are_all_those_that_share_a_probed_prefix(seed, flips, cuts, crowd, shares):
    rng = np.random.default_rng(seed)
    known = rng.integers(1 << 64, size=2550, dtype=np.uint64)
    alike = rng.permutation(len(known))[:crowd]
    known[alike] = known[0] ^ known[alike] & rng.permutation(known[alike]) >> rng.choice([8, 14, 28]).astype(np.uint8)
    codes = known[:60] ^ np.bitwise_and.reduce(rng.integers(1 << 64, size=(4, 60), dtype=np.uint64))
    weak = np.argsort(rng.random((60, 24)))[:, :6].astype(np.uint8)
    expected = sorted(by_brute_force(codes, weak, flips, known))
    assert neighbours(codes, weak, flips, known, cuts, shares) == expected != []


def test_past_the_longest_prefix_a_bucket_may_be_as_much_fuller_as_the_collection_is_larger():
    known = np.uint64(12345 << 40) | np.arange(1000, dtype=np.uint64) << 30  # they differ from their 25th bit on
    table, weak = hamming_index.build(known, np.arange(1000)), np.empty((1, 0), np.uint8)
    found = [len(Probes.of(known[:1], weak, 0, size).near([table], 14)[0]) for size in (2 * 10**8, 2 * 10**9)]
    assert found == [16, 1000]


@given(st.lists(st.integers(0, 9) | st.integers(0, 2**63 - 1), max_size=30))
def test_keys_are_sorted_stably(keys):
    array = np.array(keys, np.int64)
    assert sorting.order_of(array).tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@cache
def seen(number):
    """A scene's description as a reference, and as a query."""
    detector, frames = Keypoints(), [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in scene(number, 0, 7)]
    [view] = detector.describe_query(Clip("", Span(0, 7), np.arange(14) / 2, frames[::6]))
    return detector.describe(Clip("", Span(0, 7), np.arange(7.0), frames[::12])), view.description


def heard(number):
    detector, clip = RobustHaitsma(), Clip("", Span(0, 7), sound=tune(number, 0, 7)[:: RATE // SOUND_RATE])
    return detector.describe(clip), detector.describe_query(clip)[0].description


def hits_by_video(detector, query, stacks):
    found = detector.look_up(query, np.arange(3, len(query["times"])), stacks)
    for stack, hits in zip(stacks, found, strict=True):
        for first, end in zip(stack.starts["times"], stack.starts["times"][1:], strict=False):
            own = hits[(hits.cols >= first) & (hits.cols < end)]
            yield sorted(zip(own.rows, own.cols - first, own.score, own.shift, own.pose.round(4).tolist(), strict=True))


@pytest.mark.parametrize(("detector", "described"), [(Keypoints(), seen), (RobustHaitsma(), heard)])
def test_hits_are_the_same_however_videos_are_stacked_batched_and_shared_out(detector, described, monkeypatch):
    monkeypatch.setattr(second_look, "_PREFIXES", (0, 1))  # so that even this collection gets second looks
    monkeypatch.setattr(second_look, "_PLAIN", np.inf)
    refs, query = [described(number)[0] for number in (2, 1, 3, 1)], described(1)[1]
    together = list(hits_by_video(detector, query, [Stack.of(detector, refs)]))
    apart = [Stack.of(detector, refs[first:end]) for first, end in ((0, 1), (1, 3), (3, 4))]
    monkeypatch.setattr(lookup, "_BATCH", 50)
    assert list(hits_by_video(detector, query, apart)) == together
    assert list(hits_by_video(detector, query, shared_out(apart, 2))) == together
    assert len(together[1]) > 5 and together[1] == together[3]


def test_a_video_with_very_many_matches_is_weighed_in_small_batches_to_the_same_hits(monkeypatch):
    detector, query = Keypoints(), seen(1)[1]
    stack = Stack.of(detector, [seen(number)[0] for number in (2, 1, 3)])
    whole, sizes, frame_hits = list(hits_by_video(detector, query, [stack])), [], poses.frame_hits
    monkeypatch.setattr(lookup, "_LARGEST_BATCH", 500)
    monkeypatch.setattr(poses, "frame_hits", lambda one, **how: sizes.append(len(one.rows)) or frame_hits(one, **how))
    assert list(hits_by_video(detector, query, [stack])) == whole
    assert max(sizes) < 1000 < sum(sizes) / 2


def test_a_second_look_gives_back_what_a_few_lone_matches_point_to():
    detector, (ref, query) = Keypoints(), seen(1)
    stack = Stack.of(detector, [ref])
    codes = lookup.QueryCodes(Points(**query), detector.model["flips"], mirrors=False, turned=None)
    [every] = codes.probes(2, size_of([stack])).near([stack.lookup], lookup.RADIUS)
    few = every[:: len(every) // 16]
    [lead] = second_look.leads(codes, stack, few, codes.matches(stack, few), most=8)
    extended = Neighbours.united([few, second_look.neighbours(codes, stack, lead, 2, size_of([stack]))])
    upright = [np.count_nonzero(codes.kinds[one.asked] == 0) for one in (extended, every)]
    assert upright[0] == upright[1] > 200


def test_lone_matches_that_agree_on_no_pose_lead_nowhere():
    detector, (ref, query) = Keypoints(), seen(1)
    stack, rng = Stack.of(detector, [ref]), np.random.default_rng(0)
    codes = lookup.QueryCodes(Points(**query), detector.model["flips"], mirrors=False, turned=None)
    asked, entries = rng.choice(np.flatnonzero(codes.kinds == 0), 16), rng.choice(stack.lookup["entries"], 16)
    chance = Neighbours.united([Neighbours.of(asked, entries, np.full(16, 10))])
    assert second_look.leads(codes, stack, chance, codes.matches(stack, chance), most=8) == []


def test_second_looks_come_with_the_size_of_the_collection():
    codes = lookup.QueryCodes(Points(**seen(1)[1]), Keypoints().model["flips"], mirrors=False, turned=None)
    hours = 0.2, 1, 10, 1000  # of 200,000 codes each
    assert [second_look.looks_for(codes, 24, round(2e5 * n)) for n in hours] == [0, 2, 5, 8]
