"""How headline metrics are shown, wherever they are."""

from __future__ import annotations

from collections.abc import Iterable

from msvsm_eval.report.tables import Column

CONFIGURATION = Column("Configuration")
_LOWER_IS_BETTER = {
    "False pairs": "d",
    "False alarms an hour": ".1f",
    "Edge error (s)": ".2f",
    "FRR": ".3f",
    "FAR": ".3f",
}


def accuracy_columns(metrics: Iterable[str], *, digits: int = 3) -> list[Column]:
    return [
        Column(name, _LOWER_IS_BETTER[name], min) if name in _LOWER_IS_BETTER else Column(name, f".{digits}f", max)
        for name in metrics
    ]


# By a metric's name, or else by its first word.
_MEANINGS = {
    "Q": "The share of whole-video queries (ST1) answered rightly: with the movie that they copy, or with none.",
    "QS": "Segments found, less false alarms, over the true segments.",
    "QF": "1 less the query time that is missed or given to the wrong movie, over the copied time.",
    "Time F1": "How well true and reported time overlap, in the query and in the reference together.",
    "MAP": "Mean average precision: how near the top each query's copies are ranked, averaged over the queries.",
    "µAP": "Micro average precision: all queries' results form one ranking, so their scores must be comparable.",
    "Descriptor µAP": "Average precision of pairs of videos, with all queries' pairs in one ranking.",
    "Matching µAP": "Average precision of copied time in both videos, with all queries' segments in one ranking.",
    "Matching µAP by pair": "The same ranking of segments, judged only on whether each pair of videos is right.",
    "Precision": "The share of what was reported that is true. For segments, it is a share of time in both videos.",
    "Recall": "The share of what is true that was reported.",
    "F": "The harmonic mean of precision and recall, where both count the time that segments share in both videos.",
    "FRR": "False rejection rate: the share of true pairs for which nothing was reported. Lower is better.",
    "FAR": "False alarm rate: the share of unrelated pairs for which something was reported. Lower is better.",
    "Segment precision": "The share of reported segments that overlap a true one in both videos.",
    "Segment recall": "The share of true segments that a reported one overlaps in both videos.",
    "False pairs": "Reported pairs of videos of which neither copies the other.",
    "Edge error (s)": "The median error in where a found segment starts or ends.",
    "CPU (s)": "CPU seconds to index the references and search for the queries.",
}
_PROTOCOLS = {
    "cc_web": "Only the videos judged for a query are ranked.",
    "cc_web*": "All videos are ranked.",
    "cc_web_c": "As cc_web, without the videos whose labels are in doubt.",
    "cc_web_c*": "As cc_web*, without the videos whose labels are in doubt.",
    "DSVR": "Videos that share a scene with the query are relevant.",
    "CSVR": "So are those that show the same moment from elsewhere.",
    "ISVR": "So are all of the same incident.",
}


def meanings(metrics: Iterable[str]) -> list[tuple[str, str]]:
    """The terms that a reader of these columns needs, each with its meaning."""
    terms = (term for name in metrics for term in ([name] if name in _MEANINGS else name.split()))
    known = _MEANINGS | _PROTOCOLS
    bold = ("Bold", "The best value, whether or not its lead is significant. A dash means that there is no value.")
    return [*((term, known[term]) for term in dict.fromkeys(terms) if term in known), bold]
