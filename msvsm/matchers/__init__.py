"""Matchers turn sample times and similarities into paths of time pairs."""
