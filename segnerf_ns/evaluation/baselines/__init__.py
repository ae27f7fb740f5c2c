"""The baselines that the paper built on DeepLabv3."""
