"""The generator's entry point: a category, a seed and an index give a shape."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from segnerf_ns.shapes.generator.cabinet import random_cabinet
from segnerf_ns.shapes.generator.chair.build import random_chair
from segnerf_ns.shapes.generator.classes import CABINET, CHAIR, TABLE, class_names, coarsen
from segnerf_ns.shapes.generator.table import random_table
from segnerf_ns.shapes.part import Part

Category = Literal["chair", "table", "cabinet"]

CATEGORIES: dict[Category, tuple[str, Callable[[np.random.Generator], list[Part]]]] = {
    "chair": (CHAIR, random_chair),
    "table": (TABLE, random_table),
    "cabinet": (CABINET, random_cabinet),
}


def classes_of(category: Category, level: int = 3) -> tuple[str, ...]:
    return class_names(CATEGORIES[category][0], level)


def generate(category: Category, seed: int, index: int, level: int = 3) -> list[Part]:
    """The level changes only the parts' names: each leg is still an instance of its own."""
    classes, parts = classes_of(category, level), CATEGORIES[category][1](np.random.default_rng([seed, index]))
    return [replace(part, name=coarsen(part.name, classes)) for part in parts]
