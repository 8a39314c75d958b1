"""The published figures are the papers' own."""

import re

from footage import SHARED, needs_shared
from msvsm_eval import published


@needs_shared
def test_every_method_of_table_3_is_listed_with_its_figure():
    paper = (SHARED / "papers/ms-vsm-2018.txt").read_text(encoding="utf-8")
    table = paper.partition("Table 3 MAP on CC_WEB_VIDEO")[2].partition("Conclusion")[0]
    theirs = {method: float(figure) for method, figure in re.findall(r"([\w-]+)\t(0\.\d+)", table)}
    assert len(theirs) == 20
    assert {one.method: one.values[0] for one in published.CCWEB if "Table 3" in one.source} == theirs
