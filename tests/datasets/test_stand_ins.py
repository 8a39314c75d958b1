from itertools import combinations, product

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from footage import write_scene
from msvsm.errors import DataError, StorageError
from msvsm.plugins import load_plugin
from msvsm.work.jobs import Workers
from msvsm_datasets.ccweb import CcWeb
from msvsm_datasets.fivr import Fivr
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.standin import ccweb, make, muscle
from msvsm_datasets.standin.clip import FORMATS, FPS, SOUND_RATE, Clip, Encoding, encoded
from msvsm_datasets.standin.edits import EDITS
from msvsm_datasets.standin.parts import Part, Scenes
from msvsm_datasets.standin.robustness import GRADED
from msvsm_datasets.standin.scenes import Generated, generated_sources

libraries = st.lists(st.tuples(st.integers(0, 30), st.integers(25, 1500)), max_size=24).map(
    lambda rows: [Generated(str(scene), 0, number, frames) for number, (scene, frames) in enumerate(rows)]
)


def shown(video):
    """Each frame of a planned video, as its source and its number there."""
    frames = []
    for passage in video.passages:
        cuts = passage.cuts
        own = [(cut.stretch.source.seed, cut.stretch.first + cut.first + n) for cut in cuts for n in range(cut.frames)]
        frames += Clip(own, np.zeros(1)).played(passage.speed).frames
    return frames


def planned(recipe, sources, loader, root):
    try:
        plan = recipe.plan(sources, np.random.default_rng(len(sources)))
    except DataError as error:
        assert "too little footage" in str(error)
        return None, {}
    for name, text in plan.annotations.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    return loader(root), {video.path.rpartition("/")[2]: shown(video) for batch in plan.batches for video in batch}


def stand_in(benchmark, out, **options):
    return make.make_stand_in(benchmark, out, size="small", workers=Workers(0), **options)


@settings(max_examples=30)
@given(libraries)
def test_muscles_truth_holds_every_copied_frame_and_no_other(tmp_path_factory, sources):
    truth, videos = planned(muscle.FULL, sources, Muscle, tmp_path_factory.mktemp("muscle"))
    if truth is None:
        return
    owners = {
        frame: (name[:-4], n) for name, frames in videos.items() if "movie" in name for n, frame in enumerate(frames)
    }
    assert len(owners) == sum(len(frames) for name, frames in videos.items() if "movie" in name)
    for query, movie in truth.answers.items():
        assert {owners.get(frame, [None])[0] for frame in videos[f"{query}.mpg"]} == {movie}
    for query in truth.st2_queries:
        segments = [true for true in truth.segments if true.query_id == query]
        assert all(true.query_span.seconds >= 25 for true in segments)
        for number, frame in enumerate(videos[f"{query}.mpg"]):
            true = next((true for true in segments if true.query_start <= number / FPS < true.query_end), None)
            assert (frame in owners) == bool(true)
            if true:
                assert owners[frame][0] == true.ref_id
                assert abs(owners[frame][1] / FPS - true.ref_time(number / FPS)) < 0.5


@settings(max_examples=30)
@given(libraries)
def test_ccwebs_positives_and_no_others_share_frames_with_a_seed(tmp_path_factory, sources):
    truth, videos = planned(ccweb.FULL, sources, CcWeb, tmp_path_factory.mktemp("ccweb"))
    frames = {truth.ref_names(name): set(video) for name, video in videos.items()}
    for topic, video in product(truth.topics if truth else (), frames):
        shared = len(frames[video] & frames[topic.seed]) / len(frames[topic.seed])
        assert shared > 0.5 if video in topic.positives else shared == 0


@settings(max_examples=15)
@given(libraries, st.sampled_from(["vcdb", "vcsl", "vsc22"]))
def test_the_true_segments_hold_every_frame_that_two_videos_share_and_no_other(tmp_path_factory, sources, name):
    root = tmp_path_factory.mktemp(name)
    truth, videos = planned(make.RECIPES[name]["small"], sources, load_plugin("datasets", name), root)
    if truth is None:
        return
    frames = {video.partition(".")[0]: own for video, own in videos.items()}
    compared = truth.candidates() or dict.fromkeys(truth.queries, truth.ref_names)
    for query, ref in ((query, ref) for query, refs in compared.items() for ref in refs):
        boxes = [true for true in truth.segments if (true.query_id, true.ref_id) == (query, ref)]
        if not boxes and (ref, query) in getattr(truth, "pairs", ()):
            continue  # listed the other way round
        places = {frame: number / FPS for number, frame in enumerate(frames[ref])}
        shared = {number / FPS: places[frame] for number, frame in enumerate(frames[query]) if frame in places}
        inside = [(true, t) for true in boxes for t in shared if true.query_start <= t < true.query_end]
        assert all(abs(true.ref_time(t) - shared[t]) < 0.5 for true, t in inside)
        assert len(inside) / FPS >= sum(true.query_span.seconds - 0.5 for true in boxes)
        assert (len(shared) - len(inside)) / FPS < 1.7  # four edges, each out of phase by up to 0.4 s


@settings(max_examples=15)
@given(libraries)
def test_fivrs_labels_say_how_much_of_the_query_a_video_has(tmp_path_factory, sources):
    truth, videos = planned(make.RECIPES["fivr"]["small"], sources, Fivr, tmp_path_factory.mktemp("fivr"))
    for query, video in product(truth.queries if truth else (), videos):
        own, name = set(videos[f"{query}.mp4"]), video.removesuffix(".mp4")
        shared = own & set(videos[video])
        assert bool(shared) == (name == query or name in truth.positives(query, "CSVR"))
        assert (shared == own) == (name == query or truth.edit(query, name) == "near-duplicate")


@pytest.mark.parametrize("name", make.RECIPES)
def test_every_benchmark_takes_distractors_as_references(tmp_path, name):
    recipe = make.RECIPES[name]["small"]
    plan = recipe.plan(generated_sources(1, recipe.generated_sources), np.random.default_rng(1))
    distractors = [recipe.list_distractor(plan, number, ".mkv") for number in range(3)]
    for path in [*plan.annotations, *distractors, *(video.path for batch in plan.batches for video in batch)]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(plan.annotations.get(path, ""))
    (tmp_path / "stand-in.json").write_text('{"benchmark": "", "seed": 1, "material": ""}')
    videos = load_plugin("datasets", name)(tmp_path).find_videos()
    assert {*distractors} <= {path.name for path in videos.refs.values()} - {p.name for p in videos.queries.values()}
    assert not videos.absent


@pytest.mark.parametrize("name", [name for name, graded in GRADED.items() if graded.change and not graded.is_speed])
def test_a_stronger_edit_changes_more(name):
    graded, clip = GRADED[name], generated_sources(1, 1)[0].read(0, 1 if GRADED[name].track == "picture" else 20)

    def looks(one):
        return np.float32(one.frames) if graded.track == "picture" else np.abs(signal.stft(one.sound, nperseg=1024)[2])

    copies = (graded.change(clip, np.random.default_rng(1), graded.strengths[step]) for step in (1, 3, 5))
    mild, middling, strong = (np.abs(looks(copy) - looks(clip)).mean() for copy in copies)
    assert 0 < mild < min(middling, strong) and middling < 1.05 * strong


@pytest.mark.parametrize(
    ("name", "strength", "hertz", "seconds"), [("pitch", 12, (220, 880), 2), ("tempo", 2, [440], 1)]
)
def test_pitch_and_tempo_change_apart(name, strength, hertz, seconds):
    tone = np.sin(2 * np.pi * 440 * np.arange(2 * SOUND_RATE) / SOUND_RATE, dtype=np.float32)
    sound = GRADED[name].change(Clip([None] * 2 * FPS, tone), np.random.default_rng(1), strength).sound
    assert len(sound) == seconds * SOUND_RATE and sound[-SOUND_RATE // 4 :].std() > 0.5
    assert min(abs(np.abs(np.fft.rfft(sound)).argmax() / seconds - one) for one in hertz) < 3


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_its_copy_and_not_the_original(name):
    source = generated_sources(1, 1)[0]
    original, untouched = source.read(0, 3), source.read(0, 3)
    copy = EDITS[name](original, np.random.default_rng(1))
    assert (np.shape(copy.frames), copy.sound.shape) == (np.shape(original.frames), original.sound.shape)
    assert not (np.array_equal(copy.frames, original.frames) and np.array_equal(copy.sound, original.sound))
    assert np.array_equal(original.frames, untouched.frames) and np.array_equal(original.sound, untouched.sound)


def test_generated_video_is_the_same_wherever_reading_starts():
    source = generated_sources(1, 1)[0]
    whole, part = source.read(0, 100).part(85, 10), source.read(85, 10)
    assert np.array_equal(whole.frames, part.frames) and np.array_equal(whole.sound, part.sound)


@pytest.mark.parametrize("extension", FORMATS)
def test_each_format_holds_the_picture_and_sound_and_repeats_exactly(tmp_path, extension):
    clip = generated_sources(1, 1)[0].read(0, 15)
    path = tmp_path / f"video{extension}"
    path.write_bytes(encoded([clip.part(0, 4), clip.part(4, 11)], extension, Encoding()))
    assert path.read_bytes() == encoded([clip.part(0, 4), clip.part(4, 11)], extension, Encoding())
    with av.open(str(path)) as container:
        frames = list(container.decode())
    pictures = [frame.to_ndarray(format="rgb24") for frame in frames if isinstance(frame, av.VideoFrame)]
    assert len(pictures) == 15 and cv2.PSNR(pictures[9], clip.frames[9]) > 28
    assert sum(frame.samples for frame in frames if isinstance(frame, av.AudioFrame)) / SOUND_RATE == pytest.approx(
        1.5, abs=0.15
    )


def test_the_parts_split_scenes_one_to_two(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,scene\nclips/a.mp4,harbour\nclips/b.mp4,harbour\nclips/c.mp4,")
    scenes = Scenes(tmp_path / "clips")
    assert [scenes(tmp_path / f"clips/{name}.mp4") for name in "abcd"] == ["harbour", "harbour", "c.mp4", "d.mp4"]
    parts = [[part.holds(str(number)) for part in (Part.CALIBRATION, Part.REPORT)] for number in range(900)]
    assert all(sum(held) == 1 for held in parts) and 270 < sum(held[0] for held in parts) < 330


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for number in range(3):
        write_scene(folder / f"{number}.mp4", (number, 0, 4), sound=number == 0)
    (folder / "broken.mp4").write_bytes(b"not a video")
    (folder / "groups.csv").write_text("file,group\n1.mp4,g\n2.mp4,g")
    return folder


def test_a_stand_in_is_cut_from_footage_and_replaces_only_its_own_files(footage, tmp_path, monkeypatch):
    monkeypatch.setitem(make.RECIPES["ccweb"], "small", ccweb.CcWebRecipe(2, 1, 1, 1, 0))
    (tmp_path / "notes.txt").write_text("mine")
    problems = stand_in("ccweb", tmp_path, footage=footage)
    assert [problem.path for problem in problems] == [str(footage / "broken.mp4")]
    videos = CcWeb(tmp_path).find_videos()
    assert (len(videos.queries), len(videos.refs), videos.absent) == (2, 6, [])
    assert all(a.read_bytes() != b.read_bytes() for a, b in combinations(videos.refs.values(), 2))

    stand_in("ccweb", tmp_path, footage=footage, groups=footage / "groups.csv")
    grouped = CcWeb(tmp_path)
    assert [topic.labels for topic in grouped.topics] == [{"1": "E", "2": "S", "3": "X"}]
    assert [path.read_bytes() for path in sorted(tmp_path.glob("videos/*/*"))] == [
        (footage / f"{n}.mp4").read_bytes() for n in (1, 2, 0)
    ]

    (tmp_path / "Seed.txt").write_text("edited")
    with pytest.raises(StorageError, match=r"Seed\.txt"):
        stand_in("ccweb", tmp_path, footage=footage)
    assert [(tmp_path / name).read_text() for name in ("notes.txt", "Seed.txt")] == ["mine", "edited"]


def test_too_little_footage_is_refused_and_nothing_is_written(footage, tmp_path):
    with pytest.raises(DataError, match="too little footage"):
        stand_in("muscle", tmp_path / "out", footage=footage)
    assert not (tmp_path / "out").exists()


def test_distractors_are_negatives_that_leave_out_the_footage(footage, tmp_path, monkeypatch):
    monkeypatch.setitem(make.RECIPES["ccweb"], "small", ccweb.CcWebRecipe(1, 1, 0, 1, 0))
    others, out = tmp_path / "others", tmp_path / "out"
    others.mkdir()
    write_scene(others / "new.mp4", (7, 0, 2), sound=False)
    (others / "renamed.mp4").write_bytes((footage / "1.mp4").read_bytes())
    (others / "broken.avi").write_bytes(b"not a video")
    problems = stand_in("ccweb", out, footage=footage, distractors=others)
    assert str(others / "broken.avi") in [problem.path for problem in problems]
    dataset = CcWeb(out)
    assert dataset.topics[0].labels == {"1": "E", "2": "S", "3": "X"} and "distractors" in dataset.provenance
    assert dataset.find_videos().refs["3"].samefile(others / "new.mp4")

    stand_in("ccweb", out, footage=footage)
    assert not list(out.glob("distractors/*")) and (others / "new.mp4").exists()
    with pytest.raises(DataError, match="not in the footage too"):
        stand_in("ccweb", out, footage=footage, distractors=footage)
