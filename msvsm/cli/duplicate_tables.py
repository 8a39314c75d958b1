"""Duplicates for people."""

from __future__ import annotations

from msvsm.duplicates import Duplicates
from msvsm.report import wording
from msvsm.support.names import printable


def print_duplicates(found: Duplicates) -> None:
    for number, group in enumerate(found.groups, 1):
        print(f"Group {number}")
        for copy in group:
            action = "keep" if copy is group[0] else "copy" if copy.removable else "stay"
            print(f"  {action}  {wording.short_name(copy.path)}")
            print(f"        {wording.copy_facts(copy)}: {printable(wording.copy_reason(copy))}")
        print()
    for number, versions in enumerate(found.versions, 1):
        print(f"Versions {number}: each has something of its own")
        for version in versions:
            print(f"  keep  {wording.short_name(version.path)}")
            print(f"        {wording.copy_facts(version)}: {printable(version.own)}")
        print()
    if found.contained:
        print("Clips and compilations that other files contain (two files here may contain each other)")
        for one in found.contained:
            print(f"  {wording.percent(one.share):>4} of {wording.short_name(one.path)}")
            print(*(f"       in {wording.short_name(path)}" for path in one.within), sep="\n")
        print()
    print(wording.duplicates_summary(found))
