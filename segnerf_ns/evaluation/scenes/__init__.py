"""Scoring a scene on its held-out frames."""
