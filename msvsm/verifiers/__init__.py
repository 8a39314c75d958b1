"""Verifiers test a proposed alignment on the content itself, and fix its edges."""
