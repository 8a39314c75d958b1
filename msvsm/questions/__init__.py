"""The questions that people bring, each answered from the matches of the one searcher."""
