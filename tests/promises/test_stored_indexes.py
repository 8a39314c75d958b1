"""An index that a release wrote opens whole. `tests/stored_index.py` writes one for each new format."""

import shutil

import pytest

from footage import tune, write_video
from manual import PROJECT
from msvsm import Index
from msvsm.index.decisions import read_decisions
from msvsm.index.rows import FORMAT


def stored(number):
    return Index(shutil.copytree(PROJECT / f"tests/library/format-{number}", "index"), jobs=0)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_format_is_searched_and_added_to(number, video):
    index, query = stored(number), video("query.mp4", (2, 4, 12), sound=True)
    assert (index.info().format, index.names(), index.check()) == (number, ["scene 1", "scene 2"], [])
    [match] = index.search(query)
    assert (match.ref_id, match.evidence) == ("scene 2", "picture+sound")
    assert (*match.query_span, *match.ref_span) == pytest.approx((0, 8, 4, 12), abs=0.3)
    assert index.add(video("other.mp4", (4, 0, 2))).problems == []
    assert (index.info().format, index.check(), index.search(query)[0].ref_id) == (FORMAT, [], "scene 2")


def test_format_2_keeps_further_tracks_and_the_users_columns_and_decisions():
    index = stored(2)
    [match] = index.search(write_video("heard.mp4", sound=tune(3, 2, 8)))
    assert (match.ref_id, match.ref_track, match.ref_columns) == ("A-1", 2, {"owner": "Hill"})
    assert read_decisions(index.path).keeps_both(*(file.digest for file in index.files().values()))
