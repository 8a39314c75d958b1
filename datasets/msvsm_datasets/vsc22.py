"""The 2023 Video Similarity Challenge (Pizzi et al.): edited copies of a few seconds, among many distractors."""

from __future__ import annotations

from msvsm.records import Match
from msvsm_datasets.base import Dataset, Names
from msvsm_datasets.predictions import IDS, TIMES, read_times
from msvsm_datasets.tables import read_table


class Vsc22(Dataset):
    """VSC22 (DVSC23): its descriptor and matching tracks."""

    title = "VSC22"
    expected = "one file named like train_matching_ground_truth.csv; github.com/facebookresearch/vsc2022 has the links."
    lists_all_queries = False
    one_row_a_pair = True

    segments: list[Match]

    def load(self) -> None:
        tables = [path for path in sorted(self.root.iterdir()) if path.name.lower().endswith("ground_truth.csv")]
        if len(tables) != 1:
            raise self.wrong_root(f"it has {len(tables)} files of ground truth")
        rows = read_table(tables[0], (*IDS, *TIMES))
        self.segments = [Match(row.text("query_id"), row.text("ref_id"), *read_times(row)) for row in rows]
        self.query_names = Names(true.query_id for true in self.segments)
        self.ref_names = Names(true.ref_id for true in self.segments)
