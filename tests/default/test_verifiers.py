"""The verifiers under detectors and matchers that know nothing of them, and their training."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import msvsm
from footage import drifting, speaker, tune, write_video
from msvsm import ConfigError, load_config
from msvsm.records import Span
from msvsm.timing.alignment import Alignment, Speeds
from msvsm.verifiers.base import Anchors, Finding, Framing, Proposal
from msvsm.verifiers.pixels import Pixels, judging
from msvsm.verifiers.pixels.registration import register
from msvsm.verifiers.pixels.thumbnails import plain
from msvsm.verifiers.rivals import best_and_repeats, weighed_against_rivals, weighed_in_a_series
from msvsm_eval.cli.commands import app


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verifiers")
    copy = [*drifting(2, 0, 3), *(frame[5:-5, 9:-9] for frame in drifting(1, 5, 15)), *drifting(3, 0, 3)]
    return {
        "film": write_video(folder / "film.mp4", drifting(1, 0, 20), tune(1, 0, 20)),
        "copy": write_video(folder / "copy.mp4", copy, np.r_[tune(2, 0, 3), tune(1, 5, 15), tune(3, 0, 3)]),
        "talk": write_video(folder / "talk.mp4", speaker(1, 14)),
        "other talk": write_video(folder / "other talk.mp4", speaker(2, 14)),
    }


def configured(slot, detector, matcher, verifier):
    other = "sound" if slot == "picture" else "picture"
    table = {"plugin": detector, "matcher": {"plugin": matcher}, "verifier": verifier and {"plugin": verifier}}
    return load_config("paper", {f"detectors.{slot}": table, f"detectors.{other}": False})


@pytest.mark.parametrize(
    ("detector", "matcher"), [("key-frames", "lines"), ("sift-bow", "multiscale"), ("sift-bow", "lines")]
)
def test_pixels_give_any_pair_exact_edges_and_refute_its_lookalikes(videos, detector, matcher):
    alone, verified = (configured("picture", detector, matcher, verifier) for verifier in (False, "pixels"))
    assert msvsm.compare(videos["talk"], videos["other talk"], alone, jobs=0)
    assert msvsm.compare(videos["talk"], videos["other talk"], verified, jobs=0) == []
    [match] = msvsm.compare(videos["copy"], videos["film"], verified, jobs=0)
    assert [*match.query_span, *match.ref_span] == pytest.approx([3, 13, 5, 15], abs=0.2)


@pytest.mark.parametrize("matcher", ["multiscale", "lines"])
def test_fingerprints_verify_the_papers_detector(videos, matcher):
    [match] = msvsm.compare(
        videos["copy"], videos["film"], configured("sound", "haitsma", matcher, "fingerprints"), jobs=0
    )
    assert match.query_span == pytest.approx((3, 13), abs=0.4) and match.ref_time(8) == pytest.approx(10, abs=0.02)


def test_a_trace_shows_the_verifiers_evidence(videos, tmp_path):
    index = msvsm.Index(tmp_path / "index", jobs=0)
    index.add(videos["film"])
    found = index.examine(videos["copy"], trace=True)
    assert sorted(one.slot for one in found.traces) == ["picture", "sound"] and "trace" not in found.costs.comparisons
    for trace in (one.trace for one in found.traces):
        inside = (trace.query_times > 4) & (trace.query_times < 12)
        best = trace.ref_times[trace.similarity[inside].argmax(axis=1)]
        assert np.median(np.abs(best - trace.query_times[inside] - 2)) < 0.25


def test_the_settings_of_keypoints_reach_its_verifier_and_a_table_overrules_them():
    def verifier(overrides):
        return load_config("default", overrides).detectors["picture"].verifier

    assert verifier({}).enabled and not verifier({"detectors.picture.pixels": False}).enabled
    assert not verifier({"detectors.picture.changes": False}).changes
    assert not verifier({"detectors.picture.verifier.changes": False}).changes
    assert verifier({"detectors.picture.verifier": False}) is None


def test_weights_that_are_no_such_file_are_named(videos):
    with pytest.raises(ConfigError, match="train-verifier"):
        msvsm.compare(
            videos["film"],
            videos["film"],
            load_config("default", {"detectors.picture.verifier.weights": str(videos["film"])}),
            jobs=0,
        )


def test_trained_weights_find_a_copy_and_refute_a_lookalike(videos, tmp_path, monkeypatch):
    monkeypatch.setattr("msvsm_eval.verifier.fitting._FEWEST_RUNS", 10)
    for seed in 3, 4, 5, 6:
        write_video(tmp_path / "talks" / f"{seed}.mp4", speaker(seed, 6))
    series, out = [tmp_path / "talks", videos["film"]], tmp_path / "weights.npz"
    words = [
        "train-verifier",
        *series,
        "--out",
        out,
        "--work",
        tmp_path / "work",
        "--no-slides",
        "--rounds",
        1,
        "--jobs",
        0,
    ]
    assert CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).exit_code == 0
    config = load_config("default", {"detectors.picture.verifier.weights": str(out), "detectors.sound": False})
    own, shipped = (msvsm.compare(videos["talk"], videos["talk"], one, jobs=0) for one in (config, "default"))
    assert len(own) == 1 and own[0].score != shipped[0].score
    assert msvsm.compare(videos["talk"], videos["other talk"], config, jobs=0) == []


@pytest.mark.parametrize(
    ("ref", "rival", "stands"),
    [
        ("a", {"alignment": Alignment(2, 1)}, False),
        ("a", {"alignment": Alignment(0.1, 1)}, True),
        ("a", {"alignment": Alignment(2, 1), "query_span": Span(6, 11)}, True),
        ("b", {"query_span": Span(1, 4)}, False),
        ("b", {"query_span": Span(1, 4), "strength": 3}, True),
        ("b", {"query_span": Span(1, 4), "contested": False}, True),
        ("b", {"alignment": Alignment(7, 1), "strength": 1.2}, True),  # another encode of the same video
    ],
)
def test_a_doubtful_finding_falls_to_a_doubtful_rival_for_its_own_stretch(ref, rival, stands):
    found = Finding(Alignment(0, 1), Span(0, 5), 1.2, fit=0.8, contested=True)
    findings = {"a": [found], "b": []}
    findings[ref].append(replace(found, **{"strength": 0.9} | rival))
    assert (weighed_against_rivals(findings)["a"][0].strength >= 1) == stands


def test_a_close_fit_is_not_weakened_by_other_moments_of_its_own_reference():
    found = Finding(Alignment(0, 1), Span(0, 5), 1.2, fit=1.6, contested=True)
    assert weighed_against_rivals({"a": [found, replace(found, alignment=Alignment(2, 1))]})["a"][0] == found


def test_at_another_speed_even_a_close_fit_is_weakened_by_other_moments():
    found = Finding(Alignment(0, 2), Span(0, 3), 1.2, fit=1.3, contested=True)
    rival = replace(found, alignment=Alignment(5, 1), strength=0.9)
    assert weighed_against_rivals({"a": [found, rival]})["a"][0].strength < 1


@pytest.mark.parametrize(("seconds", "share"), [(0.4, 0.65), (0.7, 1)])
def test_a_still_glimpse_counts_for_less_than_a_still_shot(seconds, share, monkeypatch):
    held = next(iter(drifting(1, 0, 1)))[..., 0]
    times, anchors = np.arange(36) / 12, Anchors(np.array([0.0]), np.array([1.0]), np.ones(1))
    query = plain(times, [held if time < seconds else 255 - held[::-1] for time in times])
    ref, pose = plain(times[::4], [held] * 9), Framing(np.eye(3), *np.array([[[0, 0, 1, 1.0]]] * 2))
    proposal = Proposal(Alignment(1, 1), Span(0, seconds), anchors, 1, Speeds(1, False), Span(0, 3), 3, anchors, pose)

    def strength():
        return max(one.strength for one in Pixels(triage=False).verify(query._asdict(), ref._asdict(), proposal))

    weighed = strength()
    monkeypatch.setattr(judging, "CRITERIA", replace(judging.CRITERIA, shortest_still=0.01))
    assert weighed == pytest.approx(share * strength(), rel=0.1) and weighed > 0


@pytest.mark.parametrize(("offset", "strength", "split"), [(2, 1.8, True), (2, 4, False), (0.1, 1.8, False)])
def test_a_long_copy_gives_way_only_to_surer_shots_of_other_moments(offset, strength, split):
    shots = [Finding(Alignment(0, 1), Span(0, 2), 5, fit=1.6), Finding(Alignment(4, 1), Span(2, 4), 3, fit=1.5)]
    across = Finding(Alignment(offset, 1), Span(0, 4), strength, fit=1.6)
    assert best_and_repeats([across, *shots]) == (shots if split else [across])


def test_each_lookalike_of_a_series_asks_more_of_a_doubtful_picture_but_not_of_sound():
    found = Finding(Alignment(0, 1), Span(0, 5), 1.2, contested=True)
    strengths = [weighed_in_a_series(found, lookalikes).strength for lookalikes in (0, 1, 15)]
    assert strengths[0] == 1.2 > strengths[1] > 1 > strengths[2]
    assert weighed_in_a_series(replace(found, strength=2), 10**6).strength > 1
    assert weighed_in_a_series(replace(found, contested=False), 15).strength == 1.2


def test_a_strip_that_is_a_small_part_of_both_frames_is_no_copy():
    frames = plain(np.arange(12) / 3, [frame[..., 0] for frame in drifting(1, 0, 1)])
    anchors = Anchors(frames.times, frames.times, np.ones(12))

    def registered(query_box, ref_box):
        pose = Framing(np.eye(3), np.tile(query_box, (12, 1)), np.tile(ref_box, (12, 1)))
        rest = 0.5, Speeds(1, False), Span(0, 4), 4
        return register(frames, frames, Proposal(Alignment(0, 1), Span(0, 4), anchors, *rest, pose=pose))

    assert registered([0, 0.3, 1, 1], [0, 0, 1, 0.7]) and not registered([0, 0.42, 1, 1], [0, 0, 1, 0.58])
