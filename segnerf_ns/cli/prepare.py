"""`segnerf prepare`."""

from pathlib import Path
from typing import Annotated

import tyro

from segnerf_ns.data.jobs import Rendering
from segnerf_ns.data.sources import SourceOptions, open_source
from segnerf_ns.data.workers import Workers
from segnerf_ns.data.writer import console, write_dataset


def main(
    source: Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="SOURCE")],
    out: Path,
    reading: tyro.conf.OmitArgPrefixes[SourceOptions] = SourceOptions(),  # noqa: B008
    rendering: tyro.conf.OmitArgPrefixes[Rendering] = Rendering(),  # noqa: B008
    workers: tyro.conf.OmitArgPrefixes[Workers] = Workers(),  # noqa: B008
) -> None:
    """Render PartNet, your labelled meshes or your posed images into a data set.

    Args:
        source: A PartNet folder, or a folder of labelled meshes or of posed images.
        out: The folder to write. The same command resumes an unfinished one.
    """
    rendering.check()
    found = open_source(source.resolve(), reading, out.resolve())
    console.print(found.summary)
    write_dataset(
        out,
        found.jobs,
        found.classes,
        rendering,
        source={"path": str(source.resolve()), "split": reading.split} | found.source,
        workers=workers,
        notes=found.notes,
        skipped=found.skipped,
    )
