import pytest

from msvsm import load_config
from msvsm.fusion import Both, Corroborate, Union
from msvsm.records import Match, Span
from msvsm.search import Assembly, Detection, WindowResult


def match(evidence, start, end, offset, score=0.8, **others):
    others |= {f"{evidence}_score": score, "ref_seconds": 999}
    return Match("q", "r", start, end, start + offset, end + offset, score, score >= 0.5, evidence, **others)


def conclude(detections):
    windows = sorted({one.window for one in detections})
    results = [WindowResult(span, [one for one in detections if one.window == span]) for span in windows]
    return sorted(Assembly(load_config()).matches(results), key=lambda one: (one.query_start, one.ref_start))


def accepted(matches):
    return sorted((one.query_start, one.query_end, one.ref_start, one.evidence) for one in matches if one.accepted)


@pytest.mark.parametrize("rule", [Union(), Both(), Corroborate()])
def test_picture_and_sound_that_agree_are_one_match_with_the_pictures_times(rule):
    fused = rule.fuse([match("sound", 1, 11, 50.2), match("picture", 0, 10, 50)])
    assert accepted(fused) == [(0, 10, 50, "picture+sound")]


@pytest.mark.parametrize(("rule", "count"), [(Union(), 2), (Both(), 0), (Corroborate(), 2)])
def test_sound_from_another_moment_is_a_match_of_its_own(rule, count):
    assert len(accepted(rule.fuse([match("sound", 0, 10, 90), match("picture", 0, 10, 50)]))) == count


@pytest.mark.parametrize(("offset", "score", "count"), [(50, 0.4, 1), (52, 0.4, 0), (50, 0.2, 0)])
def test_weak_evidence_adds_up_only_where_it_agrees(offset, score, count):
    fused = Corroborate().fuse([match("picture", 0, 10, 50, 0.45), match("sound", 0, 10, offset, score)])
    assert len(accepted(fused)) == count


def test_sound_fixes_the_offset_of_a_still_picture():
    fused = Corroborate().fuse([match("picture", 0, 10, 0, still=True), match("sound", 0, 10, 70)])
    assert accepted(fused) == [(0, 10, 70, "picture+sound")]


def test_sound_that_outlasts_the_picture_is_reported_apart():
    fused = Corroborate().fuse([match("picture", 0, 10, 50), match("sound", 0, 30, 50)])
    assert accepted(fused) == [(0, 10, 50, "picture+sound"), (10, 30, 60, "sound")]


@pytest.mark.parametrize(("jump", "spans"), [(0.3, [(40, 90)]), (2, [(40, 64), (60, 90)])])
def test_a_match_runs_on_into_the_next_window_unless_it_jumps(jump, spans):
    first = Detection("picture", Span(0, 64), match("picture", 40, 64, 5))
    second = Detection("picture", Span(60, 100), match("picture", 60, 90, 5 + jump))
    assert [one.query_span for one in conclude([second, first])] == spans


def test_a_rival_for_the_end_of_a_copy_is_dropped_but_a_whole_repeat_stays():
    def seen(offset):
        pieces = (Span(0, 64), 40, 64), (Span(60, 100), 60, 67)
        return [Detection("picture", window, match("picture", start, end, offset)) for window, start, end in pieces]

    found = conclude([*seen(5), *seen(200), seen(90)[1]])
    assert [(one.query_span, one.ref_start) for one in found] == [((40, 67), 45), ((40, 67), 240)]


def test_a_slightly_shorter_repeat_that_crosses_windows_stays():
    def seen(offset, last):
        pieces = (Span(0, 64), 40, 64), (Span(60, 100), 60, last)
        return [Detection("picture", window, match("picture", start, end, offset)) for window, start, end in pieces]

    found = conclude([*seen(5, 80), *seen(200, 77)])
    assert [one.query_span for one in found] == [(40, 80), (40, 77)]


def test_a_match_is_given_as_soon_as_a_window_has_passed_its_end():
    def results():
        for start in range(0, 600, 60):
            seen.append(window := Span(start, start + 64))
            span = Span(100, 200).clipped(window)
            yield WindowResult(window, [Detection("picture", window, match("picture", *span, 5))] * (span.seconds > 0))

    seen = []
    assert next(Assembly(load_config()).matches(results())).query_span == (100, 200)
    assert seen[-1] == (180, 244)


@pytest.mark.parametrize(("seconds", "evidence"), [(0.3, {"sound"}), (2, {"sound", "picture+sound"})])
def test_sound_does_not_speak_for_a_rejected_sliver_of_picture(seconds, evidence):
    seen = Match("q", "r", 0, seconds, 11, 11 + seconds, 0.45, accepted=False, picture_score=0.45, still=True)
    heard = Match("q", "r", 0, 8, 8, 16, 0.8, evidence="sound", sound_score=0.8)
    assert {match.evidence for match in Corroborate().fuse([seen, heard]) if match.accepted} == evidence
