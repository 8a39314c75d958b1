"""Plumbing that every stage uses: array files, safe output, names as text, and the scale of scores."""
