"""Viewpoints, projection and surface extraction."""
