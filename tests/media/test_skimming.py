"""Skims are held to the numbers that a video's frames show."""

import hashlib
import io
import random

import numpy as np
import pytest

from footage import numbered, shown_numbers, write_video
from msvsm.media import Needs, VideoFile, hashing
from msvsm.media.skimming import LONGEST_GAP, PROBE_SECONDS, SkimmedFile, StretchesOfFile
from msvsm.records import Span

RATE, SECONDS = 5, 130
NEEDS = {"": Needs(1, exact=False)}
KINDS = {
    "a.mp4": ("libx264", {"g": "50", "sc_threshold": "0"}),
    "open.mkv": ("libx264", {"x264-params": "keyint=50:scenecut=0:open-gop=1"}),
    "a.ts": ("libx264", {"g": "50", "sc_threshold": "0"}),
    "a.avi": ("mpeg4", {"g": "50", "bf": "2", "qmax": "3", "sc_threshold": "1000000000"}),
    "a.webm": ("libvpx", {"g": "50", "keyint_min": "50", "cpu-used": "8"}),
    "rare.mp4": ("libx264", {"g": "200", "sc_threshold": "0"}),
    "every.mkv": ("libx264", {"g": "1"}),
}


@pytest.fixture(scope="module", params=KINDS)
def video(request, tmp_path_factory):
    codec, options = KINDS[request.param]
    path = tmp_path_factory.mktemp("skim") / request.param
    return VideoFile(write_video(path, numbered(RATE * SECONDS), rate=RATE, codec=codec, options=options))


def sampled(source):
    clips = [clips[""] for clips in source.clips(NEEDS)]
    times = np.concatenate([clip.times for clip in clips])
    late = 2 if source.path.suffix == ".avi" else 1  # it does not store when a frame is shown
    assert shown_numbers(clips) == pytest.approx(times * RATE, abs=late + 0.01)
    return times


def test_a_skim_gives_few_frames_with_no_long_gap_and_all_of_a_probe(video):
    source = SkimmedFile(video, [65])
    times = sampled(source)
    assert np.diff([0, *times, SECONDS]).max() <= LONGEST_GAP + 1
    assert len(times) < (100 if video.path.stem == "rare" else 40)
    probed = times[(times >= 65) & (times < 65 + 2 * LONGEST_GAP + 1)].astype(int)
    assert any(set(range(first, first + int(PROBE_SECONDS))) <= set(probed) for first in probed)
    assert source.digest() == video.digest()


def test_stretches_give_each_of_their_seconds_and_no_other(video):
    stretches = [Span(0, 3), Span(8, 12), Span(55, 71), Span(126, 130)]
    times = sampled(StretchesOfFile(video, stretches, seekable=video.facts().seekable))
    assert times.astype(int).tolist() == [second for span in stretches for second in range(*span)]


def test_a_skim_and_its_hash_read_a_file_once(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(256, size=(300, 96, 96, 3), dtype=np.uint8)
    path, counts = write_video(tmp_path / "a.mp4", noise, rate=RATE), []

    class Counted(io.FileIO):
        def read(self, size):
            counts.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr("pathlib.Path.open", lambda self, _: Counted(self))
    source = SkimmedFile(VideoFile(path), [])
    list(source.clips(NEEDS))
    source.digest()
    assert 1 <= sum(counts) / path.stat().st_size < 1.2


@pytest.mark.parametrize("seed", range(20))
def test_the_hash_is_the_files_in_whatever_order_it_is_read(tmp_path, monkeypatch, seed):
    chance, path = random.Random(seed), tmp_path / "a"
    monkeypatch.setattr(hashing, "_LONGEST_SKIP", 0.1)
    path.write_bytes(data := chance.randbytes(1000))
    hashed = hashing.HashingFile(VideoFile(path))
    with hashed._open() as file:
        for _ in range(30):
            position, size = file.seek(chance.choice([file.tell(), chance.randrange(1100)])), chance.randrange(80)
            assert file.read(size) == data[position : position + size]
    assert hashed.digest() == hashlib.sha256(data).hexdigest()
