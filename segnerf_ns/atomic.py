"""Writing that leaves either the whole result or nothing."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STAGING_PREFIX = ".partial-"


@contextmanager
def staged(target: Path, *, beside: Path | None = None) -> Iterator[Path]:
    """Yield a path at which to write a file or a folder, which becomes `target` if the block succeeds.

    What a killed writer leaves is cleared by the next one with the same target, or the same `beside`.
    """
    owner = beside or target
    stage = owner.parent / f"{STAGING_PREFIX}{hashlib.sha256(os.fsencode(owner.name)).hexdigest()[:16]}"
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(stage, ignore_errors=True)
    try:
        stage.mkdir(exist_ok=True)
        path = Path(tempfile.mkdtemp(dir=stage), target.name)  # two writers at once must never share a file
        yield path
        path.replace(target)
    except OSError as error:
        if error.errno and (error.filename is None or stage.name in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with staged(target) as path:
        path.write_text(text, encoding="utf-8")
