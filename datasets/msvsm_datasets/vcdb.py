"""The core of VCDB (Jiang, Jiang and Wang, 2014): partial copies among 528 web videos."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import Self

from msvsm.records import Match
from msvsm_datasets.base import files_under
from msvsm_datasets.predictions import TIMES, read_times
from msvsm_datasets.tables import TIME, read_records
from msvsm_datasets.vcsl import LABEL_FILE, Vcsl

_FILES = ("file name", "second file name")
_COLUMNS = dict.fromkeys(_FILES, r"[0-9a-f]+\.\w+") | dict.fromkeys(TIMES, TIME)


class Vcdb(Vcsl):
    """VCDB's core: partial copies among web videos."""

    title = "VCDB"
    expected = (
        "annotation/<topic>.txt, as Fudan University distributes it, or the same in VCSL's form "
        f"({LABEL_FILE} and pair_file.csv), and the videos in any folders below. "
        "`msvsm-eval make vcdb OUT` writes a stand-in."
    )
    published_pairs = 6_140

    def load(self) -> None:
        """Every video of the core is a query, though a pair is listed one way round only."""
        super().load()
        self.queries, self.query_names = list(self.ref_names), self.ref_names

    def read_pairs(self) -> dict[tuple[str, str], list[Match]]:
        if self.find(LABEL_FILE):
            return super().read_pairs()
        pairs = defaultdict(list)
        for path in files_under(self.require("annotation", LABEL_FILE)):
            if path.suffix.lower() == ".txt":
                for row in read_records(self.as_annotation(path), _COLUMNS):
                    first, second = (Path(row.text(column)).stem.lower() for column in _FILES)
                    pairs[first, second].append(Match(first, second, *read_times(row)))
        if not pairs:
            raise self.wrong_root("its annotation folder has no segments")
        return dict(pairs)

    def is_reference(self, video: str) -> bool:
        """Videos that no annotation names, such as VCDB's background set, are distractors."""
        return True

    def candidates(self) -> None:
        return None

    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        """A pair stays if either of its videos is a query and the other is present."""

        def searched(query: str, ref: str) -> bool:
            return query in queries and (refs is None or ref in refs)

        part = copy(self)
        part._keep({(a, b): truth for (a, b), truth in self.pairs.items() if searched(a, b) or searched(b, a)})
        part.queries = [query for query in self.queries if query in queries]
        return part
