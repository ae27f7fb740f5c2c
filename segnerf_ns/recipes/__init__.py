"""Recipes: YAML files of commands that `segnerf run` carries out. docs/recipes.md describes them."""
