"""The page that `--report` writes: one file, which works offline."""

from msvsm.report.page import report_duplicates, report_matches

__all__ = ["report_duplicates", "report_matches"]
