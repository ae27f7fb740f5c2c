"""`segnerf run`."""

from pathlib import Path
from typing import Annotated

import tyro

from segnerf_ns.recipes.recipe import read_recipe
from segnerf_ns.recipes.runner import Changed, run_recipe


def main(
    recipe: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="RECIPE")],
    variables: Annotated[tuple[str, ...], tyro.conf.Positional, tyro.conf.arg(metavar="NAME=VALUE ...")] = (),
    only: tuple[str, ...] = (),
    changed: Changed = "stop",
    dry_run: bool = False,
) -> None:
    """Carry out a recipe. Finished stages are skipped, and an interrupted training resumes.

    Args:
        recipe: A YAML file of stages, such as configs/demo.yaml.
        variables: Values for the recipe's variables, such as out=results or categories=Chair,Table.
        only: Run only the stages whose names match one of these patterns, such as 'Chair/*'.
        changed: What to do about a training whose options or data have changed. restart keeps the earlier run too.
        dry_run: Print the commands that are still to run, and run none.
    """
    run_recipe(read_recipe(recipe, variables), only=only, changed=changed, dry_run=dry_run)
