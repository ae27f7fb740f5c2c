"""A PartNet download: data_v0, or PartNet-Mobility's dataset."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from segnerf_ns.data.dataset import SPLITS
from segnerf_ns.data.jobs import ShapeJob
from segnerf_ns.data.sources.collection import Collection, SourceOptions
from segnerf_ns.errors import InputError, reading
from segnerf_ns.shapes.files import children, read_json
from segnerf_ns.shapes.frame import upright
from segnerf_ns.shapes.part import Part, repainted
from segnerf_ns.shapes.partnet import HIERARCHY, read_annotation, root_name
from segnerf_ns.shapes.partnet_stats import Listing, Stats, Taxonomy
from segnerf_ns.shapes.shapenet import coloured, model_folders

UNLISTED = "unlisted"


def find_annotations(root: Path) -> list[Path]:
    """The shapes' folders, if `root` is one of them, holds them, or is where their archive was unpacked."""
    if (root / HIERARCHY).is_file():
        return [root]
    for base in (root, root / "data_v0", root / "dataset"):
        folders = [folder for folder in children(base) if folder.is_dir()] if base.is_dir() else []
        if any((folder / HIERARCHY).is_file() for folder in folders):
            return [folder for folder in folders if folder.name.isdigit() or (folder / HIERARCHY).is_file()]
    return []


def partnet_collection(root: Path, folders: Sequence[Path], options: SourceOptions) -> Collection:
    stats = Stats.locate(root, options.stats)
    category = options.category and stats.category(options.category)
    official = stats.listings()
    listings, skipped = _identify(folders, official, stats)
    category = _choose_category(root, category, listings, skipped)
    level = max(stats.levels(category), default=3) if options.level is None else options.level
    taxonomy = stats.taxonomy(category, level)
    held = _model_splits(official, category)
    models = model_folders(options.shapenet.resolve()) if options.shapenet else None
    up, front = options.up or "+Y", "+Z" if options.front == "auto" else options.front
    turn = upright(up, front)

    jobs = []
    for folder, listing in listings.items():
        if listing.category != category:
            continue
        split = options.split or held.get(listing.model_id, "train")
        model = models and (models.get(listing.model_id) or models.get(folder.name))
        if listing.split == UNLISTED and split != "train" and not options.split:
            skipped[folder.name] = f"it is in no official split, and another annotation of its model is in {split}"
        elif models is not None and not model:
            skipped[folder.name] = f"{options.shapenet}: has no model {listing.model_id}"
        else:
            paint = partial(coloured, turn=turn, model=model) if model else None
            load = partial(_load, folder, taxonomy, options.recolour, paint)
            jobs.append(ShapeJob(folder.name, split, load, turn=turn, files=(folder / HIERARCHY,)))
    source = {"kind": "partnet", "category": category, "level": level, "up": up, "front": front}
    source |= {"shapenet": models is not None, "recolour": options.recolour}
    notes = {
        "model_ids": {folder.name: each.model_id for folder, each in listings.items() if each.category == category}
    }
    return Collection(jobs, taxonomy.classes, source, f"PartNet {category}, level {level}", notes, skipped)


def _load(
    folder: Path, taxonomy: Taxonomy, recolour: bool, paint: Callable[[list[Part]], list[Part]] | None
) -> list[Part]:
    parts = read_annotation(folder, taxonomy)
    if paint:
        return paint(parts)
    return repainted(parts, None) if recolour else parts


def _identify(
    folders: Sequence[Path], official: Mapping[str, Listing], stats: Stats
) -> tuple[dict[Path, Listing], dict[str, str]]:
    """Each shape's category and model, and the reasons for those that cannot be told."""
    # meta.json has a category too, but Mobility's calls some vases bottles.
    by_root = {path.split("/")[0]: category for category in stats.categories() for path in stats.merges(category)}
    listings, failures = {}, {}
    for folder in folders:
        try:
            if folder.name in official:
                listings[folder] = official[folder.name]
            elif category := by_root.get(root_name(folder)):
                with reading(folder / "meta.json", "a PartNet shape's record"):
                    listings[folder] = Listing(category, UNLISTED, read_json(folder / "meta.json")["model_id"])
        except InputError as error:
            failures[folder.name] = str(error)
    return listings, failures


def _choose_category(
    root: Path, wanted: str | None, listings: Mapping[Path, Listing], failures: Mapping[str, str]
) -> str:
    counts = Counter(listing.category for listing in listings.values())
    if not counts:
        raise InputError(next(iter(failures.values()), f"{root}: none of its shapes is in a category of PartNet"))
    if wanted in counts or (not wanted and len(counts) == 1):
        return wanted or next(iter(counts))
    problem = f"has no {wanted}" if wanted else "has several categories"
    held = ", ".join(f"{category} ({count})" for category, count in sorted(counts.items()))
    raise InputError(f"{root}: {problem}; give --category, one of {held}")


def _model_splits(official: Mapping[str, Listing], category: str) -> dict[str, str]:
    """One split for each model. Should its annotations disagree, test wins over val, and val over train."""
    listings = [listing for listing in official.values() if listing.category == category and listing.split in SPLITS]
    return {each.model_id: each.split for each in sorted(listings, key=lambda each: SPLITS.index(each.split))}
