import io
import json
import os
import signal
import threading
from pathlib import Path

import numpy as np
import pytest

from footage import FPS, numbered, scene, shown_numbers, tune, write_video
from msvsm import MediaError, monitor
from msvsm.media import Needs, live
from msvsm.media.feed import Feed


def transport(frames, sound=None, start=0, **options):
    times = start + np.arange(len(frames)) / FPS
    return write_video(
        "part.ts", frames, sound, times=times, sound_start=start, format="mpegts", **options
    ).read_bytes()


def played(feed):
    clips = [one[""] for one in live.LiveStream(feed, "-").clips({"": Needs(1)})]
    times = np.concatenate([clip.times for clip in clips]).round().astype(int)
    return dict(zip(times.tolist(), shown_numbers(clips).tolist(), strict=True))


def feed_of(data):
    return Feed(io.BytesIO(data), 0, threading.Event())


def test_time_runs_on_through_a_gap_a_restart_a_new_format_and_a_new_day(monkeypatch):
    monkeypatch.setattr(live, "_DAY", 20.0)
    first, after_gap = transport(numbered(4 * FPS)), transport(numbered(8 * FPS, 100), start=34)
    restarted = transport(numbered(3 * FPS, 300), tune(1, 0, 3), codec="mpeg2video")
    shown = played(feed_of(first + after_gap + restarted))
    assert [shown[time] for time in (1, 35, 41, 43)] == pytest.approx([12, 112, 184, 312], abs=2) and 20 not in shown


def test_the_time_off_the_air_counts_where_the_stamps_do_not_tell():
    feed = feed_of(transport(numbered(3 * FPS), start=500) + transport(numbered(3 * FPS, 100)))
    feed.stalled = 3 * 86400
    assert played(feed)[3 * 86400 + 4] == pytest.approx(112, abs=2)


def test_a_growing_file_is_followed_and_a_new_reference_is_seen(index, video):
    index.add(video("ads/first.mp4", (1, 0, 4)))
    with Path("live.ts").open("wb", buffering=0) as file:
        file.write(transport(scene(5, 0, 2) + scene(1, 0, 4) + [0 * scene(1, 0, 1)[0]] * 20 * FPS))
        airings = monitor("live.ts", index, stop=(stop := threading.Event()))
        first = next(airings)  # with no more than 20 s after its end, and no end of the stream
        index.add(video("ads/second.mp4", (2, 0, 4)))
        file.write(transport(scene(2, 0, 3), start=26))
        threading.Timer(0.5, stop.set).start()
        found = [(Path(one.ref_id).stem, *one.query_span, one.complete) for one in (first, *airings)]
    assert found == [pytest.approx(one, abs=0.5) for one in (("first", 2, 6, True), ("second", 26, 29, False))]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_prints_the_airing_in_progress(index, video, start_command):
    index.add([video("first.mp4", (1, 0, 4)), video("second.mp4", (2, 0, 8))])
    process = start_command("monitor", "-", "--index", index.path, "--start-time", "2030-03-01T20:00Z", stdin=-1)
    process.stdin.write(transport(scene(1, 0, 4) + [0 * scene(1, 0, 1)[0]] * 16 * FPS + scene(2, 0, 4)))
    process.stdin.flush()
    assert json.loads(process.stdout.readline())["complete"]
    process.send_signal(signal.SIGINT)
    last = json.loads(process.stdout.readline())
    assert (last["started_at"][:19], last["complete"], process.wait()) == ("2030-03-01T20:00:20", False, 130)


@pytest.mark.parametrize("stream", [io.BytesIO(b""), io.BytesIO(b"no video" * 999), "typo.ts", "http://a.invalid/b"])
def test_what_is_no_stream_is_an_error(index, video, stream):
    index.add(video("a.mp4", (1, 0, 4)))
    with pytest.raises(MediaError):
        list(monitor(stream, index))
