"""The formats on disk, and the training episodes drawn from them."""
