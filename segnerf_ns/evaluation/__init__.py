"""Metrics, the test protocol, baselines, reports and benchmarks."""
