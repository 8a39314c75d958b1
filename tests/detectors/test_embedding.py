import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper

import msvsm
from footage import drifting, frame_at, write_video
from msvsm import ConfigError
from msvsm.config import Config
from msvsm.detectors.base import Hits, Stack
from msvsm.detectors.embedding import Embedding
from msvsm.index.catalogue import open_catalogue
from msvsm.index.rows import SettingRow
from msvsm.media import Clip
from msvsm.records import Span

SIDE, CELLS = 32, 8
PLAIN = {"mean": (0.5, 0.5, 0.5), "std": (1, 1, 1)}
FRAMES = [frame_at(seed, 1) for seed in range(5)]


def write_network(path, shape=("batch", 3, SIDE, SIDE), kind=TensorProto.FLOAT, gain=1.0):
    """A network whose output is its input, shrunk to 8 by 8 and less each channel's mean."""
    order = [0, 3, 1, 2] if shape[-1] == 3 else [0, 1, 2, 3]
    nodes = [
        helper.make_node("Cast", ["pictures"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=order),
        helper.make_node("AveragePool", ["planes"], ["small"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("GlobalAveragePool", ["small"], ["means"]),
        helper.make_node("Sub", ["small", "means"], ["centred"]),
        helper.make_node("Mul", ["centred", "gain"], ["scaled"]),
        helper.make_node("Flatten", ["scaled"], ["vectors"]),
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("vectors", "small")]
    inputs = [helper.make_tensor_value_info("pictures", kind, shape)]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, [numpy_helper.from_array(np.float32(gain), "gain")])
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)
    return str(path)


def clip_of(frames):
    return Clip("clip", Span(0, 60), np.arange(len(frames), dtype=float), list(frames))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def by_hand(frame):
    small = cv2.resize(frame.astype(float), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    return unit((small - small.mean(axis=(0, 1))).transpose(2, 0, 1).ravel())


def config_for(network, **more):
    changes = {"network": network, "revision": None, "matcher.floor": 0.6} | more
    return msvsm.load_config("dinov2", {f"detectors.picture.{key}": value for key, value in changes.items()})


def store(index, **settings):
    """Rewrite an index's own configuration, as whoever made it could."""
    with open_catalogue(index, writing=True) as catalogue, catalogue.transaction():
        table = json.loads(dict(catalogue.all(SettingRow))["config"])
        table["detectors"]["picture"] |= settings
        catalogue.put(SettingRow("config", json.dumps(table).encode()))


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "tiny.onnx")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for seed in 1, 2:
        write_video(folder / f"refs/{seed}.mp4", drifting(seed, 0, 16))
    copy = drifting(1, 4, 14)
    inset = [frame_at(9, 0) // 4 for _ in copy]
    for frame, shown in zip(inset, copy, strict=True):
        frame[20:84, 40:152] = cv2.resize(shown, (112, 64), interpolation=cv2.INTER_AREA)
    write_video(folder / "spliced.mp4", drifting(7, 0, 3) + copy + drifting(8, 0, 3))
    write_video(folder / "turned.mp4", [np.rot90(frame) for frame in copy])
    write_video(folder / "inset.mp4", inset)
    write_video(folder / "unrelated.mp4", drifting(5, 0, 8))
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub's client. `fetched` has the repositories that were asked of the Hub itself."""

    def snapshot_download(repository, *, revision, allow_patterns, local_files_only):
        folder = tmp_path / "hub" / repository / "c0ffee"
        if not local_files_only:
            fetched.append(repository)
            write_network(folder / allow_patterns[0])
        if not folder.exists():
            raise FileNotFoundError(repository)
        return str(folder)

    fetched = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    return fetched


@pytest.mark.parametrize(
    ("layout", "batch"),
    [
        ({}, 2),
        ({"shape": (2, 3, SIDE, SIDE)}, 16),
        ({"shape": ("batch", SIDE, SIDE, 3), "kind": TensorProto.UINT8}, 1),
        ({"shape": (1, 3, SIDE, SIDE), "kind": TensorProto.FLOAT16}, 16),
    ],
)
def test_any_layout_and_batch_give_the_networks_own_vectors(tmp_path, layout, batch):
    detector = Embedding(network=write_network(tmp_path / "n.onnx", **layout), batch=batch, **PLAIN)
    assert_allclose(detector.describe(clip_of(FRAMES))["features"], [*map(by_hand, FRAMES)], atol=2e-3)
    assert detector.describe(clip_of([]))["features"].shape == (0, 3 * CELLS**2)


def test_the_publishers_preprocessing_holds_and_maps_are_averaged(tmp_path):
    said = {"size": {"shortest_edge": 16}, "image_mean": [0.1, 0.2, 0.9], "image_std": [1, 2, 4]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(said))
    network = write_network(tmp_path / "n.onnx", ("batch", 3, "height", "width"))
    [vector] = Embedding(network=network, output="small").describe(clip_of(FRAMES[:1]))["features"]
    assert_allclose(vector, unit((FRAMES[0].mean(axis=(0, 1)) / 255 - [0.1, 0.2, 0.9]) / [1, 2, 4]), atol=2e-3)
    assert Embedding(network=network).describe(clip_of([]))["features"].shape[1] == 3 * 4 * 4


def test_bars_are_cut_and_blank_frames_match_nothing(network):
    detector, every = Embedding(network=network), np.arange(3)
    frames = [FRAMES[0], np.pad(FRAMES[0], ((40, 40), (0, 0), (0, 0))), np.full_like(FRAMES[0], 90)]
    described = detector.describe(clip_of(frames))
    expected = [[1, 1, 0], [1, 1, 0], [0, 0, 0]]
    assert_allclose(detector.similarity(described, every, described, every).score, expected, atol=0.01)


@pytest.mark.parametrize(
    ("name", "made", "more", "cause"),
    [
        ("absent.onnx", None, {}, "no such file"),
        ("text.onnx", b"no network", {}, "does not load"),
        ("weights.pt", b"", {}, "a network is an .onnx file"),
        ("pickled/pytorch_model.bin", b"", {}, "Pickled weights are not read"),
        ("n.onnx", {}, {"output": "logits"}, "has no output 'logits'; it has vectors, small"),
        ("n.onnx", {}, {"side": 64}, "fails on pictures of 64 by 64"),
        ("n.onnx", {}, {"device": "abacus"}, "has no device 'abacus'"),
        ("n.onnx", {"gain": np.nan}, {}, "not a finite number"),
    ],
)
def test_a_bad_network_is_named_with_its_cause(tmp_path, name, made, more, cause):
    if isinstance(made, dict):
        write_network(tmp_path / name, **made)
    elif made is not None:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(made)
    named = name.split("/")[0]
    with pytest.raises(ConfigError, match=f"{named}: .*{cause}"):
        Embedding(network=str(tmp_path / named), **more).describe(clip_of(FRAMES))


def test_an_absent_extra_is_named(network, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ConfigError, match="needs onnxruntime; install msvsm with its extra 'onnx'"):
        Embedding(network=network).load_model()


@settings(max_examples=15)
@given(seed=st.integers(0, 999), cuts=st.sets(st.integers(1, 29), max_size=4), neighbours=st.sampled_from([40, 1000]))
def test_the_lookup_finds_what_brute_force_does_however_the_index_is_split(network, seed, cuts, neighbours):
    rng, detector = np.random.default_rng(seed), Embedding(network=network, neighbours=neighbours)
    features = unit(rng.normal(size=(600, 64))).astype(np.float16)
    videos = [{"times": np.arange(20.0), "features": own} for own in np.split(features, 30)]
    query = {"features": unit(features[::50] + rng.normal(0, 0.12, (12, 64))).astype(np.float16)}

    def hits_when_split(edges):
        stacks = [Stack.of(detector, videos[a:b]) for a, b in zip([0, *edges], [*edges, 30], strict=True)]
        found = zip([0, *edges], detector.look_up(query, np.arange(12), stacks), strict=True)
        return {(r, 20 * a + c): s for a, h in found for r, c, s in zip(h.rows, h.cols, h.score, strict=True)}

    hits, exact = hits_when_split(sorted(cuts)), query["features"].astype(float) @ features.T.astype(float)
    assert hits == hits_when_split([])
    assert set(zip(*np.nonzero(exact > 0.5), strict=True)) <= set(hits) and len(hits) <= 12 * neighbours
    assert_allclose(list(hits.values()), [exact[pair] for pair in hits], atol=1e-5)


def test_a_still_that_outnumbers_the_neighbours_is_found(network):
    detector, still = Embedding(network=network, neighbours=5), np.full((50, 4), 0.5, np.float16)
    stack = Stack.of(detector, [{"times": np.arange(50.0), "features": still}])
    assert len(detector.look_up({"features": still}, np.arange(1), [stack])[0])


def test_a_turned_pictures_pose_lays_the_reference_on_the_query(network):
    detector, query = Embedding(network=network), np.rot90(FRAMES[0])
    ref, first = detector.describe(clip_of(FRAMES[:1])), np.arange(1)
    views = [view.description for view in detector.describe_query(clip_of([query]))]
    best = max(views, key=lambda view: detector.similarity(view, first, ref, first).score[0, 0])
    homography = detector.pose(best, ref, Hits.of([0], [0], [1])).homography
    assert_allclose(homography @ [[1, 0], [0, 0], [1, 1]], [[0, 0], [0, 1], [1, 1]], atol=1e-6)


@pytest.mark.parametrize("verifier", [False, {"plugin": "pixels"}])
def test_copies_are_found_through_an_index(network, videos, tmp_path, verifier):
    msvsm.Index(tmp_path, config_for(network, verifier=verifier), jobs=0).add(videos / "refs")
    found = msvsm.Index(tmp_path, jobs=0).search(sorted(videos.glob("*.mp4")))
    by_query = {match.query_id.rpartition("/")[2]: match for match in found}
    assert len(found) == 3 and {match.ref_id[-5:] for match in found} == {"1.mp4"}
    for name, start in ("spliced.mp4", 3), ("turned.mp4", 0), ("inset.mp4", 0):
        assert_allclose([*by_query[name].query_span, *by_query[name].ref_span], [start, start + 10, 4, 14], atol=1)
    assert verifier or [name for name, match in by_query.items() if match.inset] == ["inset.mp4"]


def test_an_index_fixes_a_networks_content_and_not_its_place(videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_network(tmp_path / "a.onnx")
    msvsm.Index("index", config_for("a.onnx"), jobs=0).add(videos / "refs/1.mp4")
    monkeypatch.chdir(videos)
    assert msvsm.Index(tmp_path / "index", jobs=0).search("spliced.mp4")
    moved = str((tmp_path / "a.onnx").rename(tmp_path / "b.onnx"))
    assert msvsm.Index(tmp_path / "index", config_for(moved), jobs=0).search("spliced.mp4")
    store(tmp_path / "index", network=write_network(tmp_path / "c.onnx", gain=-1))
    with pytest.raises(ConfigError, match=r"c\.onnx: has changed since the index was made"):
        msvsm.Index(tmp_path / "index", jobs=0).search("spliced.mp4")


def test_only_the_users_configuration_downloads(hub, videos, tmp_path):
    msvsm.Index(tmp_path / "index", config_for("ours/tiny/model.onnx"), jobs=0).add(videos / "refs/1.mp4")
    assert msvsm.Index(tmp_path / "index", jobs=0).search(videos / "spliced.mp4")
    store(tmp_path / "index", network="theirs/tiny/model.onnx")
    with pytest.raises(ConfigError, match="an index downloads nothing by itself"):
        msvsm.Index(tmp_path / "index", jobs=0).search(videos / "spliced.mp4")
    without_models = Config.from_table("stored", config_for("theirs/tiny/model.onnx").as_table()).with_models({})
    assert without_models.shaping("picture") and hub == ["ours/tiny"]


def test_an_index_cannot_name_a_models_folder_that_the_user_has_not(tmp_path):
    table = msvsm.load_config("dinov2").as_table()
    table["detectors"]["picture"]["network"] = str(tmp_path)
    with pytest.raises(ConfigError, match="loaded only when you ask for it"):
        Config.from_table("stored", table)
    config_for(str(tmp_path))
    assert Config.from_table("stored", table).detectors["picture"].network == str(tmp_path)


def test_the_preset_loads_without_importing_any_extra():
    extras = "{'faiss', 'huggingface_hub', 'onnxruntime', 'torch'}"
    code = f"import sys, msvsm; msvsm.load_config('dinov2'); assert not {extras} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
