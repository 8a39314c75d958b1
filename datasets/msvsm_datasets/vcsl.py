"""VCSL (He et al., 2022): listed pairs of videos, and the segments that they share."""

from __future__ import annotations

from msvsm.records import Match
from msvsm_datasets.base import Dataset, Names
from msvsm_datasets.predictions import IDS
from msvsm_datasets.tables import read_json, read_table

LABEL_FILE = "label_file.json"


class Vcsl(Dataset):
    """VCSL: copied segments within listed pairs of videos."""

    title = "VCSL"
    expected = (
        f"{LABEL_FILE} and pair_file_test.csv (or pair_file.csv), from the data folder of github.com/alipay/VCSL."
    )

    pairs: dict[tuple[str, str], list[Match]]  # a negative pair has no segments

    def load(self) -> None:
        self.pairs = self.read_pairs()
        self.query_names = self.ref_names = Names(video for pair in self.pairs for video in pair)

    def read_pairs(self) -> dict[tuple[str, str], list[Match]]:
        """Empty and reversed boxes are kept as they are, since the benchmark's scorer keeps them."""
        boxes = read_json(self.require(LABEL_FILE), dict[str, list[tuple[float, float, float, float]]])
        rows = read_table(self.require("pair_file_test.csv", "pair_file.csv"), IDS)
        pairs = ((row.text("query_id"), row.text("ref_id")) for row in rows)
        return {
            pair: [Match(*pair, q0, q1, r0, r1) for q0, r0, q1, r1 in boxes.get("-".join(pair), ())] for pair in pairs
        }

    def needs_times(self, query_id: str) -> bool:
        return True
