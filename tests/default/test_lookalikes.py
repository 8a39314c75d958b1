"""What two unrelated videos may share without one being a copy of the other."""

import cv2
import numpy as np
import pytest

import msvsm
from footage import FPS, HEIGHT, RATE, WIDTH, frame_at, scene, write_video
from msvsm.verifiers.pixels.judging import Judge


def lettered(image, text, at, size, colour=(255, 255, 255)):
    return cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def logo(seed):
    badge = frame_at(7, 0)[:30, :54]
    frames = scene(seed, 0, 10)
    for frame in frames:
        frame[4:34, 4:58] = badge
    return frames


def bars(seed):
    return [np.pad(frame[:, 56:-56], [(0, 0), (56, 56), (0, 0)]) for frame in scene(seed, 0, 10)]


def fades(seed):
    levels = np.r_[np.zeros(3 * FPS), np.linspace(0, 1, 2 * FPS), np.linspace(1, 0, 2 * FPS), np.zeros(3 * FPS)]
    return [(level * frame).astype(np.uint8) for level, frame in zip(levels, scene(seed, 0, 10), strict=True)]


def slides(seed):
    rng, frames = np.random.default_rng(seed), []
    for _ in range(3):
        slide = np.full((2 * HEIGHT, 2 * WIDTH, 3), 245, np.uint8)
        slide[:40], slide[-14:], slide[4:36, -60:-4] = (20, 50, 120), (20, 50, 120), frame_at(7, 0)[:32, :56]
        lettered(slide, "Department of Film", (8, 28), 0.7)
        for line in range(5):
            words = "".join(rng.choice(list("abcdefghiklmnoprstuw    "), rng.integers(12, 34)))
            lettered(slide, f"- {words}", (16, 70 + 28 * line), 0.55, (0, 0, 0))
        frames += [slide] * 5 * FPS
    return frames


def fixed_camera(seed):
    rng, frames = np.random.default_rng(seed), []
    path = cv2.resize(rng.uniform(0, (WIDTH - 30, HEIGHT - 40), (7, 2)), (2, 10 * FPS)).astype(int)
    for x, y in path:
        frames.append(frame_at(7, 0))
        frames[-1][y : y + 40, x : x + 30] = frame_at(8, 0)[:40, :30]
    return frames


@pytest.mark.parametrize("shared", [logo, bars, fades, slides, fixed_camera])
def test_it_makes_no_match_and_hides_no_copy(tmp_path, shared):
    silence = np.zeros(10 * RATE, np.float32)
    a, b = (write_video(tmp_path / f"{seed}.mp4", shared(seed), silence) for seed in (1, 2))
    assert msvsm.compare(a, b, jobs=0) == []
    [match] = msvsm.compare(write_video(tmp_path / "copy.mp4", shared(2)[2 * FPS :]), b, jobs=0)
    assert match.ref_time(3) == pytest.approx(5, abs=0.35)


def test_triage_spares_work_in_a_series_and_changes_no_answer(tmp_path, monkeypatch):
    takes = [write_video(tmp_path / f"{seed}.mp4", fixed_camera(seed)[: 6 * FPS]) for seed in range(5)]
    query = write_video(tmp_path / "query.mp4", [frame[5:-5, 9:-9] for frame in fixed_camera(3)[FPS : 6 * FPS]])
    msvsm.Index(tmp_path / "index", jobs=0).add(takes)
    judged, findings, looks = [], Judge.findings, {}
    monkeypatch.setattr(Judge, "findings", lambda *given: judged.append(1) or findings(*given))
    for triage in True, False:
        config = msvsm.load_config("default", {"detectors.picture.verifier.triage": triage})
        [match] = msvsm.Index(tmp_path / "index", config, jobs=0).search(query)
        assert match.ref_id == str(takes[3]) and match.ref_time(2) == pytest.approx(3, abs=0.1)
        looks[triage] = len(judged) - sum(looks.values())
    assert looks[True] < looks[False]
