"""PCFF: the field of one scene, with classes and a panoptic feature."""
