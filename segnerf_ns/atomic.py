"""Writing that leaves either the whole result or nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STAGING_PREFIX = ".partial-"


@contextmanager
def staged(target: Path, *, beside: Path | None = None) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder, which becomes `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=(beside or target).parent))
    try:
        yield stage / target.name
        (stage / target.name).replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with staged(target) as path:
        path.write_text(text, encoding="utf-8")
