from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from footage import frame_at
from msvsm.detectors.base import Stack
from msvsm.detectors.published.colour_signature import ColourSignature
from msvsm.detectors.published.key_frames import KeyFrames
from msvsm.detectors.published.sift.vocabulary import SHIPPED
from msvsm.detectors.published.sift_bow import SiftBow
from msvsm.errors import ConfigError
from msvsm.media import Clip
from msvsm.records import Span

ALL = np.arange(6)
UNWEIGHTED = SiftBow(upright_worth=1, bursts=False, fewest_points=40)


def clip_of(seed, start=0.0, edit=lambda frame: frame):
    """Five shots and a black frame."""
    frames = [edit(cv2.cvtColor(frame_at(seed, start + 4 * shot), cv2.COLOR_RGB2GRAY)) for shot in range(5)]
    return Clip("clip", Span(0, 6), np.arange(6.0), [*frames, 0 * frames[0]], key_frames=True)


def by_frame(description, name):
    return np.split(description[name], np.cumsum(description["counts"])[:-1].astype(int))


def worths(description):
    """Each frame's worth of each key. A word has 96 keys, and every third orientation is upright or level."""
    frames = [keys.tolist() for keys in by_frame(description, "keys")]
    return [
        {key: (1 if key % 3 else 0.3) / sum(other // 96 == key // 96 for other in keys) for key in keys}
        for keys in frames
    ]


@pytest.fixture(scope="module")
def bags():
    return [SiftBow().describe(clip_of(*which)) for which in ((1, 0.1), (1, 0.0), (2, 0.0))]


def test_the_shipped_vocabulary_has_a_thousand_distinct_words():
    assert len(np.unique(SiftBow().model["words"], axis=0)) == 1000


def test_similarity_is_the_mean_share_of_matching_points(bags):
    ours, theirs = ([set(keys) for keys in by_frame(bag, "keys")] for bag in bags[:2])
    shares = [[len(a & b) * (1 / max(40, len(a)) + 1 / max(40, len(b))) / 2 for b in theirs] for a in ours]
    score = UNWEIGHTED.similarity(bags[0], ALL, bags[1], ALL).score
    assert_allclose(score, shares)
    assert score.diagonal()[:5].min() > 4 * (score - np.diag(score.diagonal())).max()
    assert not score[5].any()


def test_a_point_counts_by_its_worth(bags):
    def similarity(a, b):
        shared = sum(np.sqrt(a[key] * b[key]) for key in a.keys() & b.keys())
        return shared * (1 / max(80, sum(a.values())) + 1 / max(80, sum(b.values()))) / 2

    flipped = SiftBow().stored_views(bags[0])[1].description  # its keys are out of order
    for query in bags[0], flipped:
        expected = [[similarity(a, b) for b in worths(bags[1])] for a in worths(query)]
        assert_allclose(SiftBow().similarity(query, ALL, bags[1], ALL).score, expected)


def test_slides_that_share_only_their_style_score_less_than_unweighted():
    def slide(*lines):
        frame = np.full((240, 320), 255, np.uint8)
        for number, line in enumerate(lines):
            cv2.rectangle(frame, (20, 20 + 70 * number), (20 + 22 * len(line), 70 + 70 * number), 0, 3)
            cv2.putText(frame, line, (30, 55 + 70 * number), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 0, 2)
        return SiftBow().describe(Clip("slide", Span(0, 1), np.zeros(1), [frame]))

    def similarity(detector, query, ref):
        return detector.similarity(query, ALL[:1], ref, ALL[:1]).score.item()

    ours, theirs = slide("THE FIELD", "LEFT", "TITLE"), slide("HILL", "FELT THE", "TILE LIFT")
    plain = similarity(UNWEIGHTED, ours, theirs)
    assert similarity(SiftBow(), ours, theirs) < 0.6 * plain
    assert similarity(SiftBow(), ours, ours) > 0.2


def video_of(frames):
    return {
        "times": 5.0 * np.arange(len(frames)),
        "cuts": np.zeros(len(frames), bool),
        "indexed": np.ones(len(frames), bool),
        "counts": np.array(list(map(len, frames)), np.uint16),
        "keys": np.concatenate([np.sort(frame) for frame in frames]).astype(np.uint32),
    }


@pytest.mark.parametrize("stacks", [1, 4])
def test_a_logo_that_many_videos_carry_is_stopped_and_one_long_scene_is_not(stacks):
    logo, scene, own = np.arange(10), np.arange(100, 110), np.arange(200, 280)
    videos = [video_of([np.r_[logo, 1000 + 50 * n + np.arange(50)]]) for n in range(23)] + [video_of([scene] * 99)]
    parts = [Stack.of(SiftBow(), videos[n::stacks]) for n in range(stacks)]
    query = video_of([np.r_[logo, scene, own], own, np.r_[logo, own[:10]]])
    kept = by_frame(SiftBow().against(query, parts), "keys")
    assert [keys.tolist() for keys in kept[:2]] == [[*scene, *own], [*own]]
    assert len(kept[2]) == 15  # no frame loses over a quarter
    assert len(SiftBow(stop_share=1).against(query, parts)["keys"]) == len(query["keys"])


def test_the_inverted_index_agrees_with_brute_force(bags):
    detector = SiftBow()
    stack = Stack.of(detector, bags[1:])
    [hits] = detector.look_up(bags[0], ALL, [stack])
    score = detector.similarity(bags[0], ALL, stack.arrays, np.arange(12)).score
    assert_allclose(hits.score, score[hits.rows, hits.cols])
    ours, theirs = worths(bags[0]), worths(stack.arrays)
    shared = np.array([[sum(a[key] for key in a.keys() & b.keys()) for b in theirs] for a in ours])
    assert np.array_equal([hits.rows, hits.cols], np.nonzero(shared >= 1.5))
    assert hits.compared == np.count_nonzero(shared)


def test_a_flipped_view_is_what_a_flipped_frame_would_give(bags):
    plain, flipped = SiftBow().stored_views(SiftBow().describe(clip_of(1, edit=np.fliplr)))
    assert flipped.retry
    assert flipped.mirrored
    assert UNWEIGHTED.similarity(flipped.description, ALL[:5], bags[1], ALL[:5]).score.diagonal().min() > 0.7
    assert UNWEIGHTED.similarity(plain.description, ALL, bags[1], ALL).score.max() < 0.06


def test_key_frames_compare_by_cosine_and_verify_by_mutual_nearest_points():
    detector = KeyFrames()
    query, ref = detector.describe(clip_of(1, 0.2)), detector.describe(clip_of(1))
    ours, theirs = ([Counter(words.tolist()) for words in by_frame(one, "words")[:5]] for one in (query, ref))
    norm = lambda counts: np.linalg.norm(list(counts.values()))  # noqa: E731
    cosines = [[sum(a[word] * b[word] for word in a) / norm(a) / norm(b) for b in theirs] for a in ours]
    assert_allclose(detector.similarity(query, ALL, ref, ALL).score, np.pad(cosines, (0, 1)))

    a, b = (by_frame(one, "points")[0].astype(int) for one in (query, ref))
    cosine = a @ b.T / 127**2
    mutual = sum(
        x >= detector.least_cosine and x == cosine[i].max() == cosine[:, j].max()
        for (i, j), x in np.ndenumerate(cosine)
    )
    same, other, blank = detector.verify(query, np.array([0, 0, 5]), ref, np.array([0, 1, 5])).score
    assert same == pytest.approx(mutual / min(len(a), len(b)))
    assert same > 3 * other
    assert blank == 0


def test_a_colour_signature_stands_for_the_whole_video():
    red, blue = (np.full((6, 8, 3), colour, np.uint8) for colour in ((255, 0, 0), (0, 0, 255)))
    detector = ColourSignature()

    def signature(*minutes):
        parts = [detector.describe(replace(clip_of(1), times=np.arange(len(f)), frames=f)) for f in minutes]
        return Stack.of(detector, parts).arrays

    def similarity(query, ref):
        return detector.similarity(query, ALL[:1], ref, ALL[:1]).score.item()

    assert similarity(signature([red] * 3, [blue]), signature([blue, red, red, red])) == pytest.approx(1)
    assert similarity(signature([red]), signature([blue])) == pytest.approx(1 - np.sqrt(2 / 6))


@pytest.mark.parametrize("detector", [SiftBow(), KeyFrames(), ColourSignature()], ids=type)
def test_a_clip_without_frames_has_the_same_arrays_and_no_rows(detector):
    clip = clip_of(1, edit=lambda frame: np.dstack([frame] * 3) if detector.needs().colour else frame)
    full, empty = detector.describe(clip), detector.describe_query(Clip("none", Span(0, 5)))[0].description
    assert {name: (0, *one.shape[1:], one.dtype) for name, one in full.items()} == {
        name: (*one.shape, one.dtype) for name, one in empty.items()
    }


@pytest.mark.parametrize(
    "content", [None, b"", b"words", SHIPPED.read_bytes()[:2000]], ids=["absent", "empty", "text", "cut"]
)
def test_a_bad_vocabulary_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "mine.npz").write_bytes(content)
    with pytest.raises(ConfigError, match=r"mine\.npz: (No such file|not a vocabulary)"):
        SiftBow(vocabulary=str(tmp_path / "mine.npz")).load_model()
