import shutil
from itertools import product

import numpy as np
import opentimelineio as otio
import pytest

from footage import speaker, write_video
from msvsm import Index, Match, edit_list
from msvsm.media import Facts
from msvsm.questions.conforming import Conformed
from msvsm.questions.edits import EditList, Event, _holds
from msvsm.questions.jump_cuts import cheapest_path

NTSC = 30000 / 1001


def event(path, source, source_in, record_in, frames, speed=1.0, **others):
    match = Match("cut", path, 0, 4, 0, 4 * abs(speed), speed=speed, ref_seconds=600, ref_path=path, **others)
    return Event(match, source, source_in, source_in + round(frames * abs(speed)), record_in, record_in + frames, True)


def read_back(text, form, **options):
    timeline = otio.adapters.read_from_string(text, form, **options)
    clips = timeline.video_tracks()[0].find_clips()
    return [(one.name, one.source_range.start_time.value, one.range_in_parent().start_time.value) for one in clips]


def test_cuts_are_exact_with_the_sources_and_close_without(film):
    film("rushes/a.mp4", (1, 0, 8)), film("rushes/b.mp4", (2, 0, 4))
    film("cut.mp4", (1, 7 / 24, 50 / 24), (1, 105 / 24, 141 / 24), (3, 0, 1), (2, 29 / 24, 80 / 24))
    index, truth = Index("index", jobs=0), [(7, 50, 0, 43), (105, 141, 43, 79), (29, 80, 103, 154)]
    index.add("rushes")
    for tolerance in 0, 6:
        edits = edit_list("cut.mp4", index)
        got = [(one.source_in, one.source_out, one.record_in, one.record_out) for one in edits.events]
        assert got == [pytest.approx(shot, abs=tolerance) for shot in truth]
        assert {one.exact for one in edits.events} == {not tolerance}
        shots = [(name, shot[0], shot[2]) for name, shot in zip(["a.mp4", "a.mp4", "b.mp4"], got, strict=True)]
        assert read_back(edits.otio(), "otio_json") == shots
        assert [shot[:2] for shot in read_back(edits.edl(), "cmx_3600", rate=24)] == [shot[:2] for shot in shots]
        shutil.rmtree("rushes", ignore_errors=True)


def test_a_few_frames_dropped_from_one_take_are_a_cut():
    take, index = speaker(1, 10), Index("index", jobs=0)
    index.add(write_video("take.mp4", take))
    events = edit_list(write_video("cut.mp4", take[5:45] + take[48:80] + take[84:115]), index).events
    assert [(one.source_in, one.source_out, one.record_in) for one in events] == [
        (5, 45, 0),
        (48, 80, 40),
        (84, 115, 72),
    ]


@pytest.mark.parametrize(("ref_start", "fit", "holds"), [(12, 0.999, True), (40, 0.991, True), (40, 0.999, False)])
def test_a_part_of_a_shot_takes_its_place_only_with_another_moment_that_fits_better(ref_start, fit, holds):
    times = np.arange(0, 5, 0.04)
    whole = Conformed(Match("cut", "a", 0, 5, 10, 15), times, np.full(125, 0.99), confirmed=True)
    part = Conformed(Match("cut", "a", 2, 5, ref_start, ref_start + 3), times, np.full(125, fit), confirmed=True)
    assert _holds(whole, part) == holds


@pytest.mark.parametrize("seed", range(10))
def test_no_path_is_cheaper_than_the_cheapest(seed):
    costs = np.random.default_rng(seed).random((6, 3))

    def cost(path):
        return costs[np.arange(6), path].sum() + 0.3 * np.count_nonzero(np.diff(path))

    assert cost(cheapest_path(costs, 0.3)) == pytest.approx(min(map(cost, product(range(3), repeat=6))))


def test_each_source_keeps_its_own_timecode_and_drop_frame_skips_two_numbers():
    drops, counts = (Facts(600, frame_rate=NTSC, timecode=start) for start in ("01:00:00;00", "10:00:00:00"))
    events = [event("drops.mov", drops, 1790, 0, 20), event("counts.mov", counts, 1790, 30, 20)]
    edits = EditList("cut.mov", Facts(2, frame_rate=NTSC, timecode="00:59:59;10"), events)
    assert [line for line in edits.edl().splitlines() if line[:1] in ("0", "F")] == [
        "FCM: DROP FRAME",
        "001  DROPS    V     C        01:00:59;20 01:01:00;12 00:59:59;10 01:00:00;00",
        "FCM: NON-DROP FRAME",
        "002  COUNTS   V     C        10:00:59:20 10:01:00:10 01:00:00;10 01:00:01;00",
    ]
    expected = [("drops.mov", 107892 + 1790, 0), ("counts.mov", 1080000 + 1790, 30)]
    assert read_back(edits.edl(), "cmx_3600", rate=NTSC) == read_back(edits.otio(), "otio_json") == expected


def test_other_rates_and_speeds_have_motion_effects():
    film, pal = Facts(frame_rate=24000 / 1001), Facts(frame_rate=25)
    edits = EditList("cut", pal, [event("film.mov", film, 23, 0, 25), event("fast.mov", pal, 0, 25, 25, speed=2.0)])
    assert [line.split()[1:] for line in edits.edl().splitlines() if line.startswith("M2")] == [
        ["FILM", "024.0", "00:00:00:23"],
        ["FAST", "050.0", "00:00:00:00"],
    ]
    first, second = otio.adapters.read_from_string(edits.otio(), "otio_json").find_clips()
    assert (first.source_range.start_time.rate, first.duration().to_seconds()) == pytest.approx((24000 / 1001, 1))
    assert second.effects[0].time_scalar == 2 and len(read_back(edits.edl(), "cmx_3600", rate=25)) == 2


def test_names_stay_comments_and_reels_stay_apart():
    pal, forged = Facts(frame_rate=25), "a\n999  X V C 00:00:00:00 00:00:00:01 00:00:00:00 00:00:00:01.mov"
    names = ["interview-1.mov", "interview-2.mov", "black.mov", "猫.mov", forged]
    events = [event(name, pal, 0, 25 * n, 25, ref_columns={"owner": "A\nB"}) for n, name in enumerate(names)]
    text = EditList("cut", pal, events).edl()
    reels = [line.split()[1] for line in text.splitlines() if line[:1].isdigit()]
    assert reels == ["INTERVIE", "INTERVI2", "BLACK2", "2", "A999XVC0"] and "* REF_OWNER: A\\nB" in text
