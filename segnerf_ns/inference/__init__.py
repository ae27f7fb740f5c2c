"""The Python API and the files that it writes."""
