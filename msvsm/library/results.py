"""What a search gives back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msvsm.records import Costs, Match, Problem, Status
from msvsm.search import Detection


class Matches(list[Match]):
    """A list of matches. Its `problems` name the files that were skipped or only partly read.

    `statuses` has each query's, by its id, so that one with no match can be told from one that was not read.
    """

    def __init__(
        self,
        matches: Iterable[Match] = (),
        problems: Iterable[Problem] = (),
        statuses: Mapping[str, Status] | None = None,
    ) -> None:
        super().__init__(matches)
        self.problems, self.statuses = list(problems), dict(statuses or {})


@dataclass
class Examination:
    """All that a search learnt."""

    matches: list[Match] = field(default_factory=list)  # rejected ones too, in the order of the queries
    problems: list[Problem] = field(default_factory=list)
    costs: Costs = field(default_factory=Costs)
    seconds: dict[str, float] = field(
        default_factory=dict
    )  # the length of each query that could be read; 0 for a picture
    traces: list[Detection] = field(default_factory=list)  # if asked for: the detectors' best accepted matches
    heard: list[Match] = field(default_factory=list)  # sound's own matches, before fusion

    def accepted(self) -> Matches:
        return Matches((match for match in self.matches if match.accepted), self.problems, self.statuses())

    def statuses(self) -> dict[str, Status]:
        """By query. Only one that was read whole, and has no accepted match, is "clean"."""
        statuses: dict[str, Status] = dict.fromkeys(self.seconds, "clean")
        for problem in self.problems:
            statuses[problem.path] = "partly read" if problem.partly_read else "unreadable"
        return statuses | dict.fromkeys((match.query_id for match in self.matches if match.accepted), "copied")

    def extend(self, other: Examination) -> None:
        self.matches += other.matches
        self.problems += other.problems
        self.heard += other.heard
        self.seconds |= other.seconds
        self.costs.add(other.costs)
