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
