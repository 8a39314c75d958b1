"""Duplicates for people."""

from __future__ import annotations

from msvsm.cli.tables import print_columns
from msvsm.duplicates import Duplicates
from msvsm.report import wording


def print_duplicates(found: Duplicates) -> None:
    for number, group in enumerate(found.groups, 1):
        print(f"Group {number}")
        print_columns([wording.COPY_HEADINGS, *(wording.copy_cells(copy, best=copy is group[0]) for copy in group)])
        print()
    if found.contained:
        print("Clips and compilations that other files contain (two files here may contain each other)")
        for one in found.contained:
            print(f"  {wording.percent(one.share):>4} of {wording.short_name(one.path)}")
            print(*(f"       in {wording.short_name(path)}" for path in one.within), sep="\n")
        print()
    print(wording.duplicates_summary(found))
