"""Detectors describe samples of picture or sound, and say how alike two samples are."""
