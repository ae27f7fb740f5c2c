"""`segnerf spread`."""

from pathlib import Path
from typing import Annotated

import tyro

from segnerf_ns.console import console, counted


def main(data: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="DATA")]) -> None:
    """Carry the labels that there are to the other views and training objects. Your own files do not change.

    Args:
        data: A data set with some labels, from `segnerf prepare` or `segnerf annotate`.
    """
    from segnerf_ns.data.dataset import MODEL_LABELLED, Dataset
    from segnerf_ns.teaching.spreading import spread

    doubts = spread(Dataset.open(data))
    least_sure = ", ".join(sorted(doubts, key=lambda name: -doubts[name])[:5])
    console.print(
        f"Wrote {data / MODEL_LABELLED} for {counted(len(doubts), 'object')}. The least sure are {least_sure}."
    )
    console.print("Check them with `segnerf annotate`, or go on to `ns-train segnerf`.")
