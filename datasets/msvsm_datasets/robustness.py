"""Copies that each carry one edit at one strength, as `msvsm-eval robustness` makes them."""

from __future__ import annotations

from typing import NamedTuple

from msvsm_datasets.custom import Custom
from msvsm_datasets.tables import read_json

SCALES_FILE = "edits.json"


class Scale(NamedTuple):
    """One edit, from none of it to much."""

    track: str  # "picture" or "sound": all that its queries have
    unit: str  # what a strength means, for an axis
    strengths: tuple[float, ...]  # rising; the first changes nothing
    labels: tuple[str, ...]  # each strength's `edit` in the truth


class Robustness(Custom):
    """A custom data set, with a file that says which of its edits are one edit at several strengths."""

    title = "Robustness"
    expected = f"{SCALES_FILE}, and {Custom.expected}"

    scales: dict[str, Scale]

    def load(self) -> None:
        super().load()
        self.scales = read_json(self.require(SCALES_FILE), dict[str, Scale])

    @property
    def provenance(self) -> str:
        mark = self.stand_in
        return f"Edited copies of {mark.material} (seed {mark.seed})" if mark else super().provenance
