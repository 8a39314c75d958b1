"""An index's lookups, shared out among the workers of a cluster on this machine."""

import asyncio
import threading
from collections import Counter
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import write_scene
from msvsm import Index, MsvsmError
from msvsm.index import sharing
from msvsm.index.sharing import shares_of, team_of
from msvsm.work.jobs import Workers

distributed = pytest.importorskip("distributed")


@given(st.lists(st.integers(1, 400), min_size=1, max_size=60), st.integers(1, 12))
def test_each_segment_is_in_one_share_and_no_share_is_a_segment_over_its_due(sizes, workers):
    shares = shares_of(tuple((f"segment {n}", size) for n, size in enumerate(sizes)), tuple(map(str, range(workers))))
    assert sorted(n for own in shares.values() for n in own) == list(range(len(sizes)))
    assert max(sum(sizes[n] for n in own) for own in shares.values()) <= sum(sizes) / workers + max(sizes)


def test_few_segments_change_hands_when_a_worker_leaves():
    segments, team = tuple((f"segment {n}", 1) for n in range(1000)), tuple(map(str, range(20)))
    before, after = shares_of(segments, team), shares_of(segments, team[1:])
    assert sum(len(set(own) - set(before[worker])) for worker, own in after.items()) < 150  # 50 must


@given(st.integers(1, 30), st.integers(1, 12))
def test_teams_are_agreed_on_and_no_smaller_than_is_useful(count, useful):
    workers = [f"{n:02}" for n in range(count)]
    teams = Counter(team_of(worker, workers, useful) for worker in workers)
    assert sorted(worker for team in teams for worker in team) == workers
    assert all(min(count, useful) <= len(team) == members < 2 * useful for team, members in teams.items())


@pytest.fixture
def cluster():
    """Three workers. They are threads of this process, so that a test can watch them."""
    import dask

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        dask.config.set({"msvsm.smallest-share": 0}),
        distributed.LocalCluster(n_workers=3, threads_per_worker=1, processes=False, **local) as cluster,
    ):
        yield cluster


def test_shares_give_one_machines_answer_also_when_a_worker_goes_in_the_middle_of_a_lookup(cluster, monkeypatch):
    index = Index("index", jobs=0)
    for seed in 1, 2, 3:  # a segment for each slot of each
        index.add(write_scene(f"{seed}.mp4", (seed, 0, 5)))
    query = write_scene("query.mp4", (1, 1, 5), (3, 0, 4))
    expected = index.examine(query).matches
    assert [match.evidence for match in expected if match.accepted] == ["picture+sound"] * 2

    read, doomed, mapped = set(), [], sharing._mapped

    def watched(files):
        holders = (one for one in cluster.workers.values() if threading.current_thread() in answering(one))
        if doomed and (holder := next(holders, None)) and doomed.pop():
            asyncio.run_coroutine_threadsafe(holder.close(executor_wait=False), holder.loop.asyncio_loop)
            gone.wait(60)
        read.add((threading.get_ident(), *(row.name for _, row in files)))
        return mapped(files)

    gone, workers = threading.Event(), Workers(scheduler=cluster.scheduler_address)
    workers.patience = 0  # the watchdog would end this very process
    monkeypatch.setattr(sharing, "_mapped", watched)
    with Index("index", jobs=workers) as remote:
        assert remote.examine(query).matches == expected
        assert sorted(Counter(thread for thread, _ in read).values()) == [2, 2, 2]  # one segment of each slot
        doomed.append(True)
        try:
            assert remote.examine(query).matches == expected
        finally:
            gone.set()
    assert [worker.status.name for worker in cluster.workers.values()].count("running") == 2


def answering(worker):
    return worker.plugins["msvsm"]._thread._threads


def test_a_call_that_fails_or_whose_worker_has_left_has_no_answer(cluster):
    from msvsm.work.peers import Peers

    with distributed.Client(cluster, set_as_default=False) as client:
        client.register_plugin(Peers())
        first, second, third = cluster.workers.values()
        calls = {first.address: partial(int, "1"), second.address: partial(int, "two"), third.address: int}
        cluster.sync(third.close)
        asked = client.submit(lambda: Peers.here().run(calls), workers=[second.address])
        assert asked.result() == {first.address: 1}


def test_a_worker_without_msvsm_is_named_as_the_cause(cluster, monkeypatch):
    monkeypatch.setattr("msvsm.work.peers.Peers.setup", lambda *_, **__: __import__("msvsm.of_another_version"))
    with pytest.raises(MsvsmError, match="a worker lacks this version of msvsm"):
        Index("index", scheduler=cluster.scheduler_address).add(write_scene("1.mp4", (1, 0, 1)))
