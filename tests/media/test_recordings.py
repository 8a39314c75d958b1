"""Recordings of broadcasts and streams play whole, and damage is named when it is there and only then."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest

from footage import FPS, numbered, shown_numbers, tune, write_video
from msvsm.media import SOUND_RATE, Needs, VideoFile

NEEDS = {"": Needs(3, sound=True)}


def read(path):
    return [clips[""] for clips in VideoFile(path).clips(NEEDS)]


def assert_plays_through(path, seconds, damage=""):
    clips = read(path)
    times = np.concatenate([clip.times for clip in clips])
    assert clips[-1].damage == damage
    assert len(times) == pytest.approx(3 * seconds, abs=1)
    assert times == pytest.approx(shown_numbers(clips) / FPS, abs=0.35)
    loudness = np.abs(clips[0].sound[: (seconds - 1) * SOUND_RATE]).reshape(-1, SOUND_RATE).mean(axis=1)
    assert loudness.min() > 0.005


def part(path, number, first_stamp=0, seconds=4, **options):
    frames, stamps = numbered(seconds * FPS, number * seconds * FPS), first_stamp + np.arange(seconds * FPS) / FPS
    return write_video(path, frames, tune(1, 0, seconds), times=stamps, sound_start=first_stamp, **options).read_bytes()


@pytest.mark.parametrize("stamps", [(0, 0, 0), (100, 104, 108), (5000, 20, 9000)])
@pytest.mark.parametrize("change", [{"mpegts_start_pid": "512"}, {"mpegts_start_pid": "512", "mpegts_service_id": "7"}])
def test_a_broadcast_that_changes_its_streams_and_back(tmp_path, stamps, change):
    layouts = [{}, change, {}]
    parts = [part(tmp_path / "part.ts", n, stamps[n], container_options=layouts[n]) for n in range(3)]
    (tmp_path / "capture.ts").write_bytes(b"".join(parts))
    assert_plays_through(tmp_path / "capture.ts", 12)


def test_two_programmes_of_one_broadcast_are_two_tracks_on_their_own_clocks(tmp_path):
    other = {"mpegts_start_pid": "512", "mpegts_service_id": "7", "mpegts_pmt_start_pid": "4100"}
    streams = [part(tmp_path / "a.ts", 0), part(tmp_path / "b.ts", 1, 7000, container_options=other)]
    packets = [
        (at / len(data), data[at : at + 188])
        for data in streams
        for at in range(0, len(data), 188)
        if data[at + 1 : at + 3] != b"\x40\x00"  # each lists only itself; without a list, both are found
    ]
    table = bytes.fromhex("00b011 0001 c10000 0001f000 0007f004")
    crc = 0xFFFFFFFF
    for bit in np.unpackbits(np.frombuffer(table, np.uint8)).tolist():
        crc = (crc << 1 ^ 0x04C11DB7 * (crc >> 31 ^ bit)) & 0xFFFFFFFF
    both = (bytes.fromhex("4740001000") + table + crc.to_bytes(4)).ljust(188, b"\xff")
    (tmp_path / "both.ts").write_bytes(both + b"".join(data for _, data in sorted(packets, key=lambda one: one[0])))
    [clip] = read(tmp_path / "both.ts")
    assert clip.damage == "" and clip.span.end == pytest.approx(4, abs=0.3)
    for first, track in (0, clip), (4, clip.other_tracks[2]):
        assert first + track.times == pytest.approx(shown_numbers([track]) / FPS, abs=0.2) and len(track.times) == 12


def test_joined_vobs_with_other_sound_streams(tmp_path):
    parts = [
        part(tmp_path / "a.vob", n, codec="mpeg2video", sound_codec=codec, options={"qmax": "3"})
        for n, codec in enumerate(["mp2", "ac3", "mp2"])
    ]
    (tmp_path / "joined.vob").write_bytes(b"".join(parts))
    assert_plays_through(tmp_path / "joined.vob", 12)


LIVE = {"flvflags": "no_duration_filesize"}


def test_flv_whose_stamps_restart(tmp_path):
    first, second = (part(tmp_path / "a.flv", n, container_options=LIVE) for n in range(2))
    (tmp_path / "live.flv").write_bytes(first + second[13:])
    assert_plays_through(tmp_path / "live.flv", 8)


@pytest.mark.parametrize("age", [3600, 200_000])
@pytest.mark.parametrize(
    ("name", "options"),
    [("a.flv", LIVE), ("a.flv", {}), ("a.mkv", {}), ("a.mp4", {"movflags": "frag_keyframe+empty_moov+frag_discont"})],
)
def test_a_recording_that_starts_at_the_streams_age_is_whole(tmp_path, age, name, options):
    part(tmp_path / name, 0, age, container_options=options | {"avoid_negative_ts": "disabled"})
    assert_plays_through(tmp_path / name, 4)


@pytest.mark.parametrize("until", [14, 200_000])
def test_subtitles_that_outlast_the_film_are_no_damage(tmp_path, until):
    part(tmp_path / "film.mkv", 0)
    (tmp_path / "film.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nThe end\n")
    with (
        av.open(tmp_path / "a.mkv", "w") as out,
        av.open(tmp_path / "film.mkv") as film,
        av.open(tmp_path / "film.srt") as text,
    ):
        copies = {stream: out.add_stream_from_template(stream) for stream in (*film.streams, *text.streams)}
        line = next(text.demux())
        line.duration = round(Fraction(until) / line.time_base)
        for packet in (line, *film.demux()):
            packet.stream = copies[packet.stream]
            out.mux([packet] if packet.size else [])
    assert VideoFile(tmp_path / "a.mkv").facts().subtitles == ("und",)
    assert_plays_through(tmp_path / "a.mkv", 4)


def downloaded(path, seconds=20, sound=True):
    options = {"preset": "ultrafast", "g": "12"}
    noise = np.random.default_rng(0).integers(256, size=(seconds * FPS, 32, 128, 3), dtype=np.uint8)
    frames = [np.vstack(pair) for pair in zip(numbered(seconds * FPS), noise, strict=True)]
    return bytearray(write_video(path, frames, tune(1, 0, seconds) if sound else None, options=options).read_bytes())


@pytest.mark.parametrize("sound", [True, False])
@pytest.mark.parametrize(("ending", "fill"), [("mkv", 0), ("mkv", 7), ("ts", 0), ("flv", 0), ("mp4", 0), ("ts", None)])
def test_a_hole_is_named_with_its_place_and_the_rest_is_read(tmp_path, ending, fill, sound):
    data = downloaded(path := tmp_path / f"a.{ending}", sound=sound)
    assert read(path)[-1].damage == ""
    first, last = (round(share * len(data) / 188) * 188 for share in (0.4, 0.55))
    data[first:last] = b"" if fill is None else bytes([fill]) * (last - first)
    path.write_bytes(data)
    [clip] = read(path)
    start, end = map(float, re.fullmatch(r"damaged: data is missing from (.+) s to (.+) s", clip.damage).groups())
    assert start == pytest.approx(8, abs=1) and end == pytest.approx(11.5, abs=1.2)
    after = clip.times > 13
    assert after.sum() >= 20 and clip.times[after] == pytest.approx(shown_numbers([clip])[after] / FPS, abs=0.15)


def test_a_hole_of_minutes_in_a_broadcast_keeps_its_time(tmp_path):
    first, second = part(tmp_path / "a.ts", 0, 10), part(tmp_path / "a.ts", 25, 110)
    (tmp_path / "a.ts").write_bytes(first + bytes(188 * 500) + second)
    clips = read(tmp_path / "a.ts")
    assert clips[-1].damage.startswith("damaged: data is missing from 4.")
    assert clips[-1].span.end == pytest.approx(104, abs=0.3)


def test_a_broadcast_that_ends_in_zeros_is_cut_short(tmp_path):
    data = downloaded(path := tmp_path / "a.ts", 8)
    path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert read(path)[-1].damage.startswith("cut short: only zeros follow")


def test_a_broadcast_that_starts_between_key_frames_is_whole(tmp_path):
    data = downloaded(path := tmp_path / "a.ts", 8)
    path.write_bytes(data[len(data) // 188 // 5 * 188 :])
    assert read(path)[-1].damage == ""


@pytest.mark.parametrize("ending", ["mkv", "ts", "flv", "mp4"])
def test_a_pause_is_no_hole(tmp_path, ending):
    stamps = np.r_[np.arange(24) / FPS, 20 + np.arange(24) / FPS]
    [clip] = read(write_video(tmp_path / f"a.{ending}", numbered(48), times=stamps))
    assert (clip.damage, round(clip.span.end)) == ("", 22)
