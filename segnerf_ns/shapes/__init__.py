"""Labelled meshes from PartNet, users' files and the generator, and their rasterisation."""
