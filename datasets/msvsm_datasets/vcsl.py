"""VCSL (He et al., 2022): listed pairs of videos, and the segments that they share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from copy import copy
from typing import Self

from pydantic import FiniteFloat

from msvsm.records import Match
from msvsm.support.tables import read_table
from msvsm_datasets.base import Names, VideoDataset
from msvsm_datasets.predictions import IDS
from msvsm_datasets.tables import read_json

LABEL_FILE = "label_file.json"
PAIR_FILE = "pair_file_test.csv"

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]  # query start, reference start, and their ends


class Vcsl(VideoDataset):
    """VCSL: copied segments within listed pairs of videos."""

    title = "VCSL"
    expected = (
        f"{LABEL_FILE} and {PAIR_FILE} (or pair_file.csv), from the data folder of github.com/alipay/VCSL, and in any "
        "folders below the videos, named by their ids. `msvsm-eval make vcsl OUT` writes a stand-in."
    )
    published_pairs = 55_530

    pairs: dict[tuple[str, str], list[Match]]  # a negative pair has no segments

    def load(self) -> None:
        self._keep(self.read_pairs())
        self._listed_pairs = len(self.pairs)
        self.query_names, self.ref_names = Names(self.queries), Names(video for pair in self.pairs for video in pair)

    def _keep(self, pairs: dict[tuple[str, str], list[Match]]) -> None:
        self.pairs = pairs
        self.queries = list(dict.fromkeys(query for query, _ in pairs))
        self.segments = [true for truth in pairs.values() for true in truth]

    def read_pairs(self) -> dict[tuple[str, str], list[Match]]:
        """Ids are hexadecimal, so their letter case means nothing.

        Empty and reversed boxes are kept as they are, since the benchmark's scorer keeps them.
        """
        labels = read_json(self.require(LABEL_FILE), dict[str, list[_Box]])
        boxes = {pair.lower(): own for pair, own in labels.items()}
        rows = read_table(self.require(PAIR_FILE, "pair_file.csv"), IDS)
        pairs = ((row.text("query_id").lower(), row.text("ref_id").lower()) for row in rows)
        return {
            pair: [Match(*pair, q0, q1, r0, r1) for q0, r0, q1, r1 in boxes.get("-".join(pair), ())] for pair in pairs
        }

    def is_as_published(self, videos: int) -> bool:
        return self._listed_pairs == self.published_pairs

    def needs_times(self, query_id: str) -> bool:
        return True

    def candidates(self) -> dict[str, set[str]] | None:
        listed = defaultdict(set)
        for query, ref in self.pairs:
            listed[query].add(ref)
        return dict(listed)

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        part = copy(self)
        pairs = self.pairs.items()
        part._keep({(q, r): truth for (q, r), truth in pairs if q in queries and (refs is None or r in refs)})
        return part
