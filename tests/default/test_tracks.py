"""Files with several sound tracks, from file to match."""

import pytest

import msvsm
from footage import scene, tune, write_tracks, write_video
from msvsm import Index


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    """Five languages; the fourth track repeats the first."""
    tracks = ([tune(seed, 0, 12)] for seed in (1, 2, 3, 1, 5, 6))
    return write_tracks(tmp_path_factory.mktemp("tracks") / "film.mkv", *tracks, frames=scene(1, 0, 12))


@pytest.mark.parametrize("preset", ["default", "paper-audio"])
@pytest.mark.parametrize("track", [1, 3, 6])
def test_a_quote_of_any_track_is_found_and_the_track_is_named(film, tmp_path, track, preset):
    quote = write_video(tmp_path / "quote.mp4", sound=tune(track, 2, 11))
    [match] = msvsm.compare(quote, film, preset, jobs=0)
    assert (match.query_track, match.ref_track) == (1, track) and match.ref_time(4) == pytest.approx(6, abs=0.1)
    [match] = msvsm.compare(film, quote, preset, jobs=0)
    assert (match.query_track, match.ref_track) == (track, 1)


def test_a_copy_with_all_its_tracks_is_one_row(film, tmp_path):
    [match] = msvsm.compare(film, film, jobs=0)
    assert match.evidence == "picture+sound"
    assert len(msvsm.compare(film, film, "paper-audio", jobs=0)) == 1


def test_a_track_that_repeats_another_takes_no_space(tmp_path):
    sizes = []
    for count in 1, 4:
        index = Index(tmp_path / f"{count}.index", jobs=0)
        index.add(write_tracks(tmp_path / f"{count}.mkv", *[[tune(1, 0, 12)]] * count))
        sizes.append(sum(path.stat().st_size for path in index.path.glob("segments/*")))
    assert sizes[0] == sizes[1]
