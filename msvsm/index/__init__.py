"""Described videos on disk: a catalogue, and immutable segments. One writer, many readers."""
