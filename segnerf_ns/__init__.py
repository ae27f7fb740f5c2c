"""A 3D model in named parts from one to four images."""
