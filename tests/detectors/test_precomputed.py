import numpy as np
import pytest
from numpy.testing import assert_allclose

import msvsm
from footage import write_scene
from msvsm.config import load_config
from msvsm.detectors.base import Stack
from msvsm.detectors.precomputed import Precomputed, stored_videos
from msvsm.errors import DataError, MediaError
from msvsm.media import Clip
from msvsm.records import Span

GOOD = {"video_ids": ["b", "a", "a"], "timestamps": [0, 61, 1], "features": [[1, 0], [0, 2], [3, 4]]}


def saved(path, **arrays):
    np.savez(path, **{name: array for name, array in (GOOD | arrays).items() if array is not None})
    return str(path)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("a", {}),
        ("some/folder/a.mp4", {}),
        ("a.mp4", {"video_ids": np.array(["b.mp4", "a.mp4", "a.mp4"], "S")}),
        ("7.flv", {"video_ids": [8, 7, 7]}),
        ("a", {"timestamps": [[0, 1], [60.5, 61.5], [0, 2]]}),
    ],
)
def test_a_clip_gets_its_own_rows_at_unit_length(tmp_path, name, arrays):
    description = Precomputed(features=saved(tmp_path / "f.npz", **arrays)).describe(Clip(name, Span(0, 60)))
    assert description["times"].tolist() == [1]
    assert_allclose(description["features"], [[0.6, 0.8]])


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"features": None}, "expected an .npz file"),
        ({"video_ids": np.array(["b", "a", "a"], object)}, "none of them pickled"),
        ({"timestamps": [0, 1]}, "a row for each frame"),
        ({"features": [1, 2, 3]}, "a row for each frame"),
        ({"features": [[1, 0], [np.nan, 0], [0, 1]]}, "features holds a value"),
    ],
)
def test_a_malformed_file_is_named_with_its_cause(tmp_path, arrays, cause):
    with pytest.raises(DataError, match=rf"f\.npz: .*{cause}"):
        Precomputed(features=saved(tmp_path / "f.npz", **arrays)).load_model()


def test_a_video_without_features_is_named(tmp_path):
    with pytest.raises(MediaError, match=r"c\.mp4: 'c' is not among the video_ids"):
        Precomputed(features=saved(tmp_path / "f.npz")).describe(Clip("c.mp4", Span(0, 60)))


def test_new_query_features_outdate_only_the_queries(tmp_path):
    def shapings(**arrays):
        detector = Precomputed(features=refs, query_features=saved(tmp_path / "q.npz", **arrays))
        return detector.shaping(), detector.shaping(queries=True)

    refs = saved(tmp_path / "r.npz")
    before, after = shapings(), shapings(features=np.ones((3, 5)))
    assert before[0] == after[0]
    assert before[1] != after[1]


def test_features_are_fused_with_sound(tmp_path):
    query, ref = write_scene(tmp_path / "q.mp4", (1, 3, 16)), write_scene(tmp_path / "r.mp4", (1, 0, 18))
    seconds = np.r_[0:13, 0:18]
    vectors = np.random.default_rng(0).normal(size=(18, 512))[np.r_[3:16, 0:18]]
    features = saved(tmp_path / "f.npz", video_ids=["q"] * 13 + ["r"] * 18, timestamps=seconds, features=vectors)
    picture = {"plugin": "precomputed", "features": features, "matcher": {"plugin": "hough", "floor": 0.3}}
    [match] = msvsm.compare(query, ref, load_config("paper", {"detectors.picture": picture}), jobs=0)
    assert match.evidence == "picture+sound"
    assert match.ref_time(5) == pytest.approx(8, abs=0.3)


def test_descriptors_alone_can_be_indexed_and_searched(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(200, 512))
    refs = saved(
        tmp_path / "r.npz", video_ids=np.repeat(["R1", "R2"], 100), timestamps=np.r_[:100, :100], features=vectors
    )
    queries = saved(tmp_path / "q.npz", video_ids=["Q1"] * 20, timestamps=np.r_[:20], features=vectors[170:190])
    picture = {"plugin": "precomputed", "features": refs, "query_features": queries, "matcher": {"floor": 0.3}}
    index = msvsm.Index(tmp_path / "index", load_config("paper", {"detectors.picture": picture}), jobs=0)
    index.add(stored_videos(refs))
    [match] = index.search(stored_videos(queries))
    assert (match.query_id, match.ref_id) == ("Q1", "R2")
    assert match.ref_span == pytest.approx((70, 90), abs=1)


def test_a_folder_holds_a_row_a_second_and_a_bad_file_spoils_only_its_video(tmp_path):
    np.save(tmp_path / "a.npy", [[0, 2], [3, 4], [1, 0]])
    np.save(tmp_path / "b.npy", [[np.nan, 0]])
    (tmp_path / "c.npy").write_text("not an array")
    detector = Precomputed(features=str(tmp_path))
    assert [(video.name, video.seconds) for video in stored_videos(tmp_path)] == [("a", 3), ("b", 1), ("c", 0)]
    assert_allclose(detector.describe(Clip("a.mp4", Span(1, 60)))["features"], [[0.6, 0.8], [1, 0]])
    for name, cause in {"b": "not a finite number", "c": "not an array"}.items():
        with pytest.raises(MediaError, match=cause):
            detector.describe(Clip(name, Span(0, 60)))


@pytest.mark.parametrize("split", [1, 600])
def test_among_many_videos_the_nearest_frames_are_looked_up(split):
    vectors = np.random.default_rng(0).normal(size=(1003, 1, 8)).astype(np.float32) / 6
    videos = [{"times": np.zeros(1), "features": one} for one in vectors[:1001]]
    detector, query = Precomputed(features="unread", neighbours=3), {"features": vectors[1001:, 0]}
    stacks = [Stack.of(detector, part) for part in (videos[:split], videos[split:])]
    found = zip(detector.look_up(query, np.arange(2), stacks), (0, split), strict=True)
    hits = {(row, first + col) for own, first in found for row, col in zip(own.rows, own.cols, strict=True)}
    assert hits == {(n, col) for n in (0, 1) for col in np.argsort(vectors[:1001, 0] @ vectors[1001 + n, 0])[-3:]}
    assert detector.look_up(query, np.arange(2), stacks[:1]) is None
