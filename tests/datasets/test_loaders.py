import json
from collections import Counter

import pytest

from footage import SHARED, needs_shared
from msvsm.errors import DataError
from msvsm.plugins import installed, load_plugin
from msvsm.records import Match
from msvsm_datasets.base import Names
from msvsm_datasets.ccweb import CcWeb
from msvsm_datasets.custom import Custom
from msvsm_datasets.fivr import Fivr
from msvsm_datasets.muscle import Muscle
from msvsm_datasets.predictions import is_timed, read_predictions
from msvsm_datasets.vcdb import Vcdb
from msvsm_datasets.vsc22 import Vsc22

BENCHMARKS = SHARED / "benchmarks"
SEGMENTS = "query_id,ref_id,query_start,query_end,ref_start,ref_end"
CCWEB = {
    "Video_List.txt": "1\t1\tYouTube\t1_1_Y.flv\tu\n2\t1\tYouTube\t1_2_Y.flv\tu\n3\t1\tYahoo\t1_2_Y.AVI\tu\n"
    "4\t1\tGoogle\t1_4_G.avi\tu\n205\t1\tGoogle\t1_5_G.avi\tu",
    "Seed.txt": "1*\t1\n",
    "GT/GT1.rst": "1\tE\r\n2\tS\t\t\tDissimilar\tX\r\n3\tx\r\n4\t-1\r\n205\tL\r\n",
}


def laid_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@needs_shared
def test_the_real_muscle_annotations():
    muscle = Muscle(BENCHMARKS / "muscle")
    assert Counter(map(bool, muscle.answers.values())) == {True: 10, False: 5}
    assert muscle.segments[0] == Match("ST2Query1", "movie30", 61, 103, 349, 391)
    assert (len(muscle.segments), sum(true.query_span.seconds for true in muscle.segments)) == (21, 1216)
    assert len(muscle.find_videos().absent) == 101 + 18


@needs_shared
def test_the_real_ccweb_annotations():
    topics = CcWeb(BENCHMARKS / "ccweb").topics
    labels = Counter(label for topic in topics for label in topic.labels.values())
    assert labels == {"E": 748, "S": 2651, "V": 42, "M": 308, "L": 40, "X": 9087, "-1": 251}
    assert [topic.seed for topic in topics[:3]] == ["1", "815", "1412"]
    assert (len(topics), sum(len(topic.excluded) for topic in topics)) == (24, 125)


@pytest.mark.parametrize("name", installed("datasets"))
def test_a_wrong_root_says_what_was_expected(tmp_path, name):
    for root in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DataError, match=r"not laid out as .* Expected "):
            load_plugin("datasets", name)(root)


def test_muscle_videos_are_found_by_stem_and_absent_ones_leave_the_truth(tmp_path):
    truth = {
        "st1groundtruth.txt": "ST1Query1 movie2\r\nST1Query2 not_in_db\r\nST1Query3 movie7\r\nST1Query4 movie2",
        "ST2QueriesGrt.txt": "ST2Query1 0:01:01 0:01:43 Movie2 00:05:49\nST2Query1 0:02:00 0:02:30 movie7 00:00:00",
    }
    names = ["master/Movie2.MPG", "st1/ST1Query1.mpeg", "st1/st1query2.mpg", "ST1Query3.avi", "st2/ST2Query1.mpg"]
    muscle = Muscle(laid_out(tmp_path, truth | dict.fromkeys([*names, "master/._movie7.mpg", "movie7.txt"], "")))
    videos = muscle.find_videos()
    assert videos.refs == {"movie2": tmp_path / "master/Movie2.MPG"}
    assert (videos.present, len(videos.absent)) == (5, 100 + 1)
    subset = muscle.restricted(videos.queries, videos.refs)
    assert subset.answers == {"ST1Query1": "movie2", "ST1Query2": None}
    assert subset.segments == [Match("ST2Query1", "movie2", 61, 103, 349, 391)]
    assert muscle.queries_named("1") == ["ST1Query1", "ST2Query1"]
    assert muscle.queries_named("st2") == ["ST2Query1"]


@pytest.mark.parametrize("folder", ["videos/1/", ""])
def test_ccweb_videos_that_share_a_stem_stay_apart(tmp_path, folder):
    files = {folder + name: "" for name in ("1_1_Y.mp4", "1_2_Y.flv", "1_2_Y.AVI")}
    ccweb = CcWeb(laid_out(tmp_path, CCWEB | files))
    videos = ccweb.find_videos()
    assert {video: path.name for video, path in videos.refs.items()} == {
        "1": "1_1_Y.mp4",
        "2": "1_2_Y.flv",
        "3": "1_2_Y.AVI",
    }
    assert videos.absent == ["205"]  # video 4 was never released
    assert ccweb.topics[0].positives == {"1", "2", "205"}
    assert ccweb.restricted(videos.queries, videos.refs).topics[0].positives == {"1", "2"}


def test_ccweb_key_frames_stand_for_videos(tmp_path):
    frames = {f"Keyframes/{name}.jpg": "" for name in ("0/1_10_RKF", "0/1_2_RKF", "2/7th")}
    shots = {"Shot_Info.txt": "1\t1_2_RKF\t1\t1_1_Y.flv\n2\t7th\t205\t1_5_G.avi\n"}
    refs = CcWeb(laid_out(tmp_path, CCWEB | frames | shots)).find_videos().refs
    stems = {video: [path.stem for path in paths] for video, paths in refs.items()}
    assert stems == {"1": ["1_2_RKF", "1_10_RKF"], "205": ["7th"]}


def test_an_unknown_ccweb_label_is_named(tmp_path):
    with pytest.raises(DataError, match=r"GT1.rst, line 2: 'Q' is not a label"):
        CcWeb(laid_out(tmp_path, CCWEB | {"GT/GT1.rst": "1\tE\n2\tQ\n"}))


def test_custom_ids_may_be_stems_names_or_paths(tmp_path):
    truth = f"{SEGMENTS},edit\nQ1.mp4,refs/take.2.mov,1,5,0:10,0:14,crop\nq2,,,,,,negative\nq2,gone.v3,,,,,\n"
    files = dict.fromkeys(["queries/q1.mp4", "queries/more/q3.mkv", "refs/take.2.mov"], "")
    custom = Custom(laid_out(tmp_path, {"truth.csv": truth} | files))
    assert sorted(custom.queries) == ["q1", "q2", "q3"]
    assert custom.segments[0] == Match("q1", "take.2", 1, 5, 10, 14)
    assert (custom.segments[1].ref_id, is_timed(custom.segments[1])) == ("gone.v3", False)
    assert custom.find_videos().absent == ["q2", "gone.v3"]
    assert custom.queries_named("3") == ["q3"]


def test_custom_videos_with_one_stem_are_refused(tmp_path):
    with pytest.raises(DataError, match="would both have the id a"):
        Custom(laid_out(tmp_path, {"truth.csv": SEGMENTS, "refs/a.mp4": "", "refs/old/a.avi": ""}))


def test_vcdb_reads_its_own_annotations(tmp_path):
    lines = (
        "ab12.mp4,cd34.flv,00:00:03,00:00:05,00:00:33,00:00:35\nAB12.MP4,Cd34.flv,00:00:03,00:00:05,00:01:41,00:01:45"
    )
    assert Vcdb(laid_out(tmp_path, {"annotation/topic.txt": lines})).pairs == {
        ("ab12", "cd34"): [Match("ab12", "cd34", 3, 5, 33, 35), Match("ab12", "cd34", 3, 5, 101, 105)]
    }


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("-x", "-x"),
        ("./-x.mp4", "-x"),
        ("'-x", "-x"),
        ("C:\\v\\MOVIE1.mpg", "movie1"),
        ("aB", "aB"),
        ("AB", "AB"),
        ("007", "7"),
    ],
)
def test_names_fold_case_only_where_that_is_unambiguous(text, meant):
    assert Names(["-x", "movie1", "aB", "Ab", "7"])(text) == meant


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("Q1,R1,,,,,0.5\nQ1,R1,,,,,0.6", "line 3: this pair already has a score, on line 2"),
        ("Q1,R1,5,4,0,1,0.5", "line 2: a segment ends before it starts"),
        ("Q1,R1,1,2,,,0.5", "line 2: ref_start is missing"),
    ],
)
def test_faulty_predictions_are_named_with_their_line(tmp_path, rows, cause):
    files = {"train_matching_ground_truth.csv": f"{SEGMENTS}\nQ1,R1,-1,2,0,3", "run.csv": f"{SEGMENTS},score\n{rows}"}
    with pytest.raises(DataError, match=cause):
        list(read_predictions(tmp_path / "run.csv", Vsc22(laid_out(tmp_path, files))))


def test_an_edit_is_one_label_however_it_is_typed(tmp_path):
    (tmp_path / "truth.csv").write_text("query_id,ref_id,edit\na,r,crop\nb,r,Crop.\nc,r,ｃｒｏｐ\n", encoding="utf-8")
    assert {Custom(tmp_path).edit(query, "r") for query in "abc"} == {"crop"}


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999", '"nan"'])
def test_a_number_that_is_not_finite_is_refused_in_json(tmp_path, number):
    files = {"label_file.json": f'{{"a-b": [[0, 1, {number}, 3]]}}', "pair_file.csv": "query_id,reference_id\na,b"}
    with pytest.raises(DataError, match=r"label_file\.json: at /a-b/0/2: .*finite"):
        Vcdb(laid_out(tmp_path, files))
    files = {"annotation.json": '{"q": {}}', "run.json": f'{{"q": {{"v": {number}}}}}'}
    with pytest.raises(DataError, match=r"run\.json: at /q/v: .*finite"):
        list(read_predictions(tmp_path / "run.json", Fivr(laid_out(tmp_path, files))))


def test_fivr_videos_are_found_as_downloaders_name_them(tmp_path):
    a, b, c, d = (letter * 10 + "-" for letter in "abcd")
    labels = {"annotation.json": json.dumps({a: {"ND": [b], "DS": [c, d]}}), "youtube_ids.txt": f"{b}\n{c}\n{d}"}
    files = {
        f"{a}.mp4": "long",
        f"{a}.m4a": "",
        f"videos/{b}/video.webm": "",
        f"A flood 2.0 [{c}].mkv": "",
        "x.mp4": "",
    }
    fivr = Fivr(laid_out(tmp_path, labels | files))
    videos = fivr.find_videos()
    assert (videos.queries, list(videos.refs), videos.absent) == ({a: tmp_path / f"{a}.mp4"}, [b, c], [d])
    assert fivr.restricted([a], videos.refs).positives(a, "DSVR") == {b, c}


def test_vsc22_takes_the_videos_of_its_own_split_whether_or_not_they_are_in_the_truth(tmp_path):
    truth = {"ground_truth.csv": f"{SEGMENTS}\nQ100002,R100001,0,2,0,2", "query_metadata.csv": "video_id\nQ100003"}
    names = ("Q100001", "q100002", "R100001", "R140000", "test/Q200001", "test/R200001")
    videos = Vsc22(laid_out(tmp_path, truth | {f"{name}.mp4": "" for name in names})).find_videos()
    assert (list(videos.queries), list(videos.refs)) == (["Q100001", "Q100002"], ["R100001", "R140000"])
    assert videos.absent == ["Q100003"]
