"""The copies that the user chose to keep side by side."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from msvsm.index.catalogue import open_catalogue
from msvsm.index.rows import DecisionRow
from msvsm.index.writer import open_writer


class Decisions:
    """Different contents are known by their digests, so they may be renamed. Identical files have only their names."""

    def __init__(self, rows: Iterable[DecisionRow] = ()) -> None:
        self._rows: dict[str, set[str]] = defaultdict(set)  # the keys of those that name a digest
        self._names: dict[str, set[str]] = defaultdict(set)
        for row in rows:
            for name, digest in _kept(row).items():
                self._rows[digest].add(row.digests)
                self._names[digest].add(name)

    def keeps_both(self, digest: str, other: str) -> bool:
        return not self._rows[digest].isdisjoint(self._rows[other])

    def keeps(self, name: str, digest: str) -> bool:
        return name in self._names[digest]


def read_decisions(folder: Path) -> Decisions:
    with open_catalogue(folder) as catalogue, catalogue.transaction():
        return Decisions(catalogue.all(DecisionRow))


def remember(folder: Path, kept: Iterable[Mapping[str, str]]) -> None:
    """Store that the files of each of some sets are all wanted. A set has each one's digest, by name."""
    with open_writer(folder) as writer, writer.catalogue.transaction():
        for files in kept:
            key = " ".join(sorted(set(files.values())))
            earlier = writer.catalogue.get(DecisionRow, key)
            writer.catalogue.put(
                DecisionRow(key, json.dumps({"keep": {**(_kept(earlier) if earlier else {}), **files}}))
            )


def _kept(row: DecisionRow) -> dict[str, str]:
    return json.loads(row.decision)["keep"] if row.decision.startswith("{") else {}
