"""Times, and nothing else: samples, spans, and alignments between two videos."""
