import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import SHARED, needs_shared
from msvsm.plugins import load_plugin
from msvsm.records import Match
from msvsm_datasets.predictions import read_predictions, whole_pair
from msvsm_eval.metrics.boxes import time_f1_counts
from msvsm_eval.metrics.ranking import best_scores
from msvsm_eval.protocols import score
from msvsm_eval.protocols.muscle import attempted_tasks
from msvsm_eval.protocols.retrieval import pair_scores

BENCHMARKS = SHARED / "benchmarks"
SEGMENTS = "query_id,ref_id,query_start,query_end,ref_start,ref_end"


def loaded(name, root, files=()):
    for file, text in dict(files).items():
        (root / file).write_text(text)
    return load_plugin("datasets", name)(root)


def flat(value, path=()):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flat(item, (*path, name)).items()}


@needs_shared
@pytest.mark.parametrize("name", ["ccweb", "fivr", "vcsl", "vsc22"])
def test_the_results_of_the_fields_own_scorers_are_matched(name):
    dataset, golden = loaded(name, BENCHMARKS / name), BENCHMARKS / name / "golden"
    predictions = [match for path in golden.glob("*.csv") for match in read_predictions(path, dataset)]
    expected = json.loads((golden / "expected.json").read_text())
    expected.pop("per_pair_sample", None)
    ours = flat(score(dataset, predictions).values)
    assert {key: ours[key] for key in flat(expected)} == pytest.approx(flat(expected), abs=1e-9, rel=0)


@needs_shared
def test_a_third_partys_st2_run():
    muscle = loaded("muscle", BENCHMARKS / "muscle")
    predictions = list(read_predictions(muscle.root / "st2_example_run.csv", muscle))
    values = score(attempted_tasks(muscle, predictions), predictions).values
    assert (values["q"], values["qs"]) == (None, pytest.approx(19 / 21))
    assert 1 - values["qf_all_frames"] == pytest.approx((1 - values["qf"]) * 1216 / (894 + 1054 + 744))


def test_muscle_by_hand(tmp_path):
    # query time    0    10   20   30   40   50   60   70   80   90   100
    # truth              [-- movie1 ---]          [movie2 ]
    # said                    [-- movie1 ---]                    [m3 ]
    st1 = "ST1Query1 movie1\nST1Query2 movie2\nST1Query3 not_in_db\nST1Query4 not_in_db\nST1Query5 movie1"
    st2 = "ST2Query1 0:00:10 0:00:40 movie1 00:01:00\nST2Query1 0:01:00 0:01:20 movie2 00:00:00\n"
    st2 += "ST2Query2 0:00:00 0:00:50 movie3 00:00:00"
    muscle = loaded("muscle", tmp_path, {"ST1GroundTruth.txt": st1, "ST2QueriesGrt.txt": st2})
    said = [
        *(whole_pair("ST1Query1", "movie1", 0.9), whole_pair("ST1Query1", "movie2", 0.8)),
        *(whole_pair("ST1Query2", "movie1", 0.9), whole_pair("ST1Query2", "movie2", 0.8)),
        whole_pair("ST1Query3", "movie1", 0.4, accepted=False),
        whole_pair("ST1Query4", "outside the data set"),
        Match("ST2Query1", "movie1", 20, 50, 70, 100),
        Match("ST2Query1", "movie3", 90, 100, 0, 10),
        Match("ST2Query1", "movie2", 60, 80, 0, 20, accepted=False),
        Match("ST2Query2", "movie3", 0, 50, 0, 50),
    ]
    scores = score(muscle, said)
    assert scores.headline == pytest.approx(
        {"Q": 2 / 5, "QS": (2 - 1) / 3, "QF": 1 - (10 + 20 + 10 + 10) / 100, "Time F1": 2 * (20 + 50) / (100 + 90)}
    )
    shifted = [replace(true, ref_start=true.ref_start + 600, ref_end=true.ref_end + 600) for true in muscle.segments]
    assert [score(muscle, shifted).values[key] for key in ("qf", "time_f1")] == [1, 0]
    assert [copy.true.query_id for copy in scores.misses] == ["ST1Query2", "ST1Query5", "ST2Query1"]
    assert [match.ref_id for match in scores.false_alarms] == ["movie1", "outside the data set", "movie3"]
    assert score(muscle, []).headline == {"Q": 2 / 5, "QS": 0, "QF": 0, "Time F1": 0}
    assert score(muscle, [said[7]] * 9).headline["QS"] == 0


def test_ccweb_by_hand(tmp_path):
    files = {
        "Video_List.txt": "".join(f"{n}\t{1 + n // 6}\tYouTube\t{n}_Y.flv\n" for n in range(1, 7)),
        "Seed.txt": "1\t1\n2\t6",
        "GT_1.rst": "1 E\n2 X\n3 S\n4 -1\n5 M",
        "GT_2.rst": "6 E",
    }
    said = [whole_pair("1", ref, -rank, accepted=rank < 4) for rank, ref in enumerate("164235")]
    values = score(loaded("ccweb", tmp_path, files), said).values
    expected = {"cc_web": (1 + 2 / 3 + 3 / 4) / 3 / 2, "cc_web*": (1 + 2 / 5 + 3 / 6) / 3 / 2}  # query 2 scores 0
    assert values["map"] == pytest.approx(expected | {"cc_web_c": None, "cc_web_c*": None})
    assert (values["precision"]["cc_web"], values["recall"]["cc_web"], values["unanswered_queries"]) == (
        1 / 2,
        1 / 4,
        1,
    )
    cleaned = score(loaded("ccweb", tmp_path, {"cleaned_excluded.json": '{"1": [2, 5]}'}), said).values
    assert cleaned["ap_by_query"]["cc_web_c"]["1"] == 1


def test_pairs_rank_by_share_matched_and_sound_alone_ranks_below_picture():
    whole = Match("q", "whole", 0, 60, 0, 60, 0.8, query_seconds=60, ref_seconds=60)
    part = replace(whole, ref_id="part", query_end=10, ref_end=10)
    matches = [
        replace(whole, ref_id="rejected", score=0.4, accepted=False),
        replace(whole, ref_id="song", score=0.99, evidence="sound"),
        *(part, part),
        *(replace(part, ref_id="parts"), replace(part, ref_id="parts", query_start=30, query_end=50, ref_end=20)),
        whole,
    ]
    pairs = sorted(pair_scores(matches), key=lambda pair: -pair.score)
    assert [pair.ref_id for pair in pairs] == ["whole", "parts", "part", "song", "rejected"]
    assert [pair.accepted for pair in pairs] == [True, True, True, False, False]
    assert [pair.accepted for pair in pair_scores(matches[:2], needs_picture=False)] == [False, True]


def test_custom_by_hand(tmp_path):
    truth = f"{SEGMENTS},edit\nq1,a,0,10,20,30,crop+blur\nq2,b,5,15,0,10,blur\nq3,,,,,,negative"
    said = [
        Match("q1", "a", 1, 10, 21, 33, 0.9),
        Match("q3", "a", 0, 1, 0, 1, 0.6),
        Match("q2", "b", 5, 15, 0, 10, 0.4, accepted=False),
    ]
    custom = loaded("custom", tmp_path, {"truth.csv": truth})
    assert score(custom, said).values == {
        "micro_ap": pytest.approx((1 + 2 / 3) / 2),
        "recall": 0.5,
        "false_pairs": 1,
        "false_alarms_per_hour": None,
        "qs": 0,
        "time_f1": 2 * (9 + 9) / (2 * 20 + 10 + 13),
        "median_edge_error_s": 1,
        "copies": 2,
        "by_edit": {"blur": 0.5, "crop": 1},
        "copies_by_edit": {"blur": 2, "crop": 1},
    }
    assert score(custom, [*said, Match("unlisted", "a", 0, 1, 0, 1)]).values["false_pairs"] == 2
    assert score(custom.restricted(["q1"]), said).values["false_pairs"] == 0
    untimed = score(custom, [whole_pair("q1", "a")]).values
    assert (untimed["recall"], untimed["qs"], untimed["time_f1"]) == (0.5, None, None)


def test_vcdb_takes_a_pair_either_way_round(tmp_path):
    labels = {"a-a": [[0, 0, 9, 9]], "a-b": [[0, 20, 10, 30]], "b-c": [[0, 0, 10, 10]]}
    files = {"label_file.json": json.dumps(labels), "pair_file.csv": "query_id,reference_id\na,a\na,b\nb,c"}
    said = [Match("b", "a", 20, 30, 0, 10, 0.9), Match("a", "c", 0, 5, 0, 5, 0.8), Match("a", "a", 0, 9, 0, 9, 1)]
    values = score(loaded("vcdb", tmp_path, files), said).values
    expected = {"precision": 1, "recall": 2 / 3, "segment_precision": 2 / 3, "segment_recall": 2 / 3, "map": 0.5 / 3}
    assert {key: values[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    both_ways = [*said, Match("c", "a", 0, 5, 0, 5, 0.8)]
    assert score(loaded("vcdb", tmp_path), both_ways).values["segment_precision"] == 2 / 3


@needs_shared
def test_fivrs_own_json_scores_as_the_same_ranking_does(tmp_path):
    fivr = loaded("fivr", BENCHMARKS / "fivr")
    rows = list(read_predictions(fivr.root / "golden/predictions.csv", fivr))
    (tmp_path / "run.JSON").write_text(json.dumps(best_scores(rows)))
    assert score(fivr, read_predictions(tmp_path / "run.JSON", fivr)).values == score(fivr, rows).values


boxes = st.lists(st.tuples(st.sampled_from("ab"), *[st.integers(0, 12)] * 2, *[st.integers(1, 6)] * 2), max_size=5).map(
    lambda rows: [Match("q", ref, q, q + dq, r, r + dr) for ref, q, r, dq, dr in rows]
)


@given(boxes, boxes)
def test_time_f1_counts_the_seconds_of_both_videos(truth, said):
    def cells(matches):
        return {
            (one.ref_id, q, r)
            for one in matches
            for q in range(one.query_start, one.query_end)
            for r in range(one.ref_start, one.ref_end)
        }

    def seconds(cells):
        return len({(ref, q) for ref, q, _ in cells}) + len({(ref, r) for ref, _, r in cells})

    shared = seconds(cells(truth) & cells(said))
    assert time_f1_counts(truth, said) == (2 * shared, seconds(cells(truth)) + seconds(cells(said)))
