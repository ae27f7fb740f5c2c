"""Writing a data set: in parallel, resumably, and never over other data.

jobs = [ShapeJob(f"{seed:05d}", "train", partial(make_chair, seed)) for seed in range(500)]
write_dataset(Path("synth/chair"), jobs, classes, Rendering(views=32), source={"generator": "chair"})
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rich.filesize import decimal
from rich.progress import track
from threadpoolctl import threadpool_limits

from segnerf_ns import atomic
from segnerf_ns.console import console, counted
from segnerf_ns.data.categories import Category
from segnerf_ns.data.dataset import FORMAT_VERSION, INDEX, PLAN, SPLITS, Dataset
from segnerf_ns.data.jobs import VARIANT, Job, Rendering
from segnerf_ns.errors import InputError
from segnerf_ns.prepare.contact_sheet import SHEET, write_contact_sheet
from segnerf_ns.prepare.destination import bytes_needed, claim, finished_stamp, free_bytes
from segnerf_ns.prepare.workers import Workers
from segnerf_ns.shapes.rasterizers import resolve


def write_dataset(
    out: Path,
    jobs: Sequence[Job],
    classes: Sequence[str],
    rendering: Rendering,
    *,
    source: Mapping[str, Any],
    workers: Workers | None = None,
    notes: Mapping[str, Any] | None = None,
    skipped: Mapping[str, str] | None = None,
    categories: Mapping[str, Category] | None = None,
) -> Dataset:
    """Carry out the jobs that `out` still lacks. One that raises InputError is skipped and recorded.

    `source` says in JSON's types what the shapes are. A folder is resumed only if that, the classes and the
    rendering are unchanged. `notes` are only recorded. `skipped` has the reason for each shape already left out.
    `categories` has that of each shape, where there are several.
    """
    workers = workers or Workers()
    rendering.check()
    workers.check()
    if rendering.rasterizer == "pytorch3d" and not workers.dask and not find_spec("pytorch3d"):
        raise InputError("--rasterizer pytorch3d: PyTorch3D is not installed; see docs/data.md, or use embree")
    rendering = replace(rendering, rasterizer=resolve(rendering.rasterizer))
    plan = {"format_version": FORMAT_VERSION, "classes": classes, "source": source, "rendering": asdict(rendering)}
    failures = dict(skipped or {})
    with claim(out, plan, [job.name for job in jobs]):
        _check_disk(out, [job for job in jobs if not (out / job.name).exists()], len(jobs), rendering)
        results = workers.run(partial(_carry_out, out=out.resolve(), classes=classes, rendering=rendering), jobs)
        stamps = {}
        for name, outcome in track(results, "Rendering", len(jobs), console=console):
            if isinstance(outcome, InputError):
                failures[name] = str(outcome)
            else:
                stamps[name] = outcome
        failures = dict(sorted(failures.items()))
        listing = "".join(f"\n  {name}: {reason}" for name, reason in failures.items())
        splits = {
            split: [job.name for job in jobs if job.split == split and job.name not in failures] for split in SPLITS
        }
        if not any(splits.values()):
            raise InputError(f"no shape could be used{listing}")
        index = plan | {
            "notes": notes or {},
            "splits": splits,
            "skipped": failures,
            "stamps": dict(sorted(stamps.items())),
        }
        if categories:
            index["categories"] = _by_category(
                {name: categories[name.partition(VARIANT)[0]] for names in splits.values() for name in names}
            )
        dataset = Dataset.described(out, index)
        unlabelled = [name for name in dataset.category_of if "semantics" not in dataset.object(name).layers]
        if classes and len(unlabelled) == len(dataset.category_of):
            cause = (
                "none has a file of them, or a part named after a class. To label by clicks, give no list of classes"
            )
            raise InputError(f"no shape has labels: {cause}{listing}")
        write_contact_sheet(dataset)
        atomic.write_text(out / INDEX, json.dumps(index, indent=1))
        (out / PLAN).unlink()
    counts = ", ".join(f"{len(names)} {split}" for split, names in splits.items())
    console.print(f"Wrote {out}: {counts}; {counted(len(classes), 'class', 'classes')}. Look at {out / SHEET}")
    if unlabelled:
        some = ", ".join(unlabelled[:8]) + ", ..." * (len(unlabelled) > 8)
        console.print(f"{len(unlabelled)} without labels will teach only shape and colour: {some}")
        console.print("`segnerf annotate` labels a few by clicks, and `segnerf spread` the rest from those.")
    if failures:
        console.print(f"Skipped {len(failures)}, as recorded in {out / INDEX}:{listing}")
    return dataset


def _by_category(categories: Mapping[str, Category]) -> dict[str, Any]:
    kinds = sorted(set(categories.values()), key=lambda kind: kind.labels)
    return {
        kind.name: {"labels": kind.labels, "objects": [name for name, own in categories.items() if own == kind]}
        for kind in kinds
    }


def _check_disk(out: Path, missing: Sequence[Job], total: int, rendering: Rendering) -> None:
    views = [job.view_count(rendering) for job in missing]
    needed, free = bytes_needed(views, rendering.size), free_bytes(out)
    resumed = f" ({total - len(missing)} more are already there)" if len(missing) < total else ""
    work = f"{counted(len(missing), 'shape')}{resumed}, {counted(sum(views), 'view')}"
    console.print(f"{work}: about {decimal(needed)} of disk; {decimal(free)} is free")
    if needed > free:
        raise InputError(f"{out}: not enough disk; lower --views, --train-views or --size, or choose another --out")


def _carry_out(job: Job, out: Path, classes: Sequence[str], rendering: Rendering) -> tuple[str, str | InputError]:
    """The job's name, and its stamp or why it failed."""
    folder = out / job.name
    try:
        if finished_stamp(folder) == (stamp := job.stamp()):
            return job.name, stamp
        with threadpool_limits(1), atomic.staged(folder) as stage:
            meta = {"stamp": stamp} | job.write(stage, classes, rendering)
            (stage / "transforms.json").write_text(json.dumps(meta, separators=(",", ":")), encoding="utf-8")
            if folder.exists():
                shutil.move(folder, stage.with_name(f"{stage.name}.outdated"))
    except InputError as error:
        return job.name, InputError(str(error))
    return job.name, stamp
