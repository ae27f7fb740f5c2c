"""Encoders, fields, the renderer and the losses."""
