"""Controls for viser, which `segnerf view` and nerfstudio's viewer share."""
