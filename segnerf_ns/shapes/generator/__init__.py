"""Procedural furniture, labelled with PartNet's classes."""
