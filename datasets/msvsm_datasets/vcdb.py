"""The core of VCDB (Jiang, Jiang and Wang, 2014): partial copies among 528 web videos."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

from msvsm.records import Match
from msvsm_datasets.base import files_under
from msvsm_datasets.predictions import TIMES, read_times
from msvsm_datasets.tables import TIME, read_records
from msvsm_datasets.vcsl import LABEL_FILE, Vcsl

_COLUMNS = dict.fromkeys(("file name", "second file name"), r"[0-9a-f]+\.\w+") | dict.fromkeys(TIMES, TIME)


class Vcdb(Vcsl):
    """VCDB's core: partial copies among web videos."""

    title = "VCDB"
    expected = (
        "annotation/<topic>.txt, as Fudan University distributes it, or the same in VCSL's form "
        f"({LABEL_FILE} and pair_file.csv)."
    )

    def read_pairs(self) -> dict[tuple[str, str], list[Match]]:
        if self.find(LABEL_FILE):
            return super().read_pairs()
        pairs = defaultdict(list)
        for path in files_under(self.require("annotation", LABEL_FILE)):
            if path.suffix.lower() == ".txt":
                for row in read_records(path, _COLUMNS):
                    pair = Path(row.text("file name")).stem, Path(row.text("second file name")).stem
                    pairs[pair].append(Match(*pair, *read_times(row)))
        if not pairs:
            raise self.wrong_root("its annotation folder has no segments")
        return dict(pairs)
