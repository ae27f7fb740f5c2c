"""The network of the SegNeRF paper, and its two variants."""
