"""A tiny labelled chair, written in each of the ways that `segnerf prepare` reads."""

import json

import numpy as np
import trimesh

from segnerf_ns.cli.main import main
from segnerf_ns.data.dataset import Dataset

CLASSES = ("back", "seat", "leg")


def chair(height=1.0):
    """(class, box) pairs, with +Y up and the front towards +Z."""
    bounds = [("back", [[-0.5, 0.1, -0.5], [0.5, height, -0.4]]), ("seat", [[-0.5, 0, -0.5], [0.5, 0.1, 0.5]])]
    bounds += [("leg", [[x, -0.8, z], [x + 0.15, 0, z + 0.15]]) for x in (-0.5, 0.35) for z in (-0.5, 0.35)]
    return [(name, trimesh.creation.box(bounds=np.array(box))) for name, box in bounds]


def joined(boxes):
    """One mesh, and a label for each face."""
    labels = np.repeat([CLASSES.index(name) + 1 for name, _ in boxes], 12)
    return trimesh.util.concatenate([box for _, box in boxes]), labels


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def obj_text(mesh, offset=0):
    rows = [f"v {x} {y} {z}" for x, y, z in mesh.vertices] + [f"f {a} {b} {c}" for a, b, c in mesh.faces + offset + 1]
    return "\n".join(rows) + "\n"


def write_chairs(folder, names=("a",), turn=None):
    """OBJ files with .seg files, and classes.txt."""
    for index, name in enumerate(names):
        mesh, labels = joined(chair(1 + index / 10))
        write(folder / f"{name}.obj", obj_text(mesh.apply_transform(np.eye(4) if turn is None else turn)))
        write(folder / f"{name}.seg", "\n".join(map(str, labels)))
    write(folder / "classes.txt", "\n".join(CLASSES))
    return folder


def write_partnet(folder, models):
    """Annotations {id: model id}, beside stats in which 1 is a training shape and 2 a test shape."""
    stats = folder / "stats"
    write(stats / "after_merging_label_ids/Chair-level-1.txt", "2 chair/back leaf\n5 chair/base subcomponents\n")
    write(stats / "after_merging_label_ids/Chair-level-3.txt", "2 chair/back leaf\n9 chair/base/leg leaf\n")
    merges = ["chair chair", "chair/rear chair/back", "chair/base chair/base", "chair/base/legs/leg chair/base/leg"]
    write(stats / "merging_hierarchy_mapping/Chair.txt", "\n".join(merges))
    for split, anno in (("train", "1"), ("test", "2")):
        write(
            stats / f"train_val_test_split/Chair.{split}.json", json.dumps([{"anno_id": anno, "model_id": f"m{anno}"}])
        )
    legs = {"name": "legs", "children": [{"name": "leg", "objs": [f"new-{index}"]} for index in range(2, 6)]}
    top = [
        {"name": "rear", "objs": ["new-0"]},
        {"name": "cushion", "objs": ["new-1"]},
        {"name": "base", "children": [legs]},
    ]
    for anno, model in models.items():
        write(folder / f"data_v0/{anno}/result.json", json.dumps([{"name": "chair", "children": top}]))
        write(folder / f"data_v0/{anno}/meta.json", json.dumps({"model_id": model, "model_cat": "Chair"}))
        for index, (_, box) in enumerate(chair()):
            write(folder / f"data_v0/{anno}/objs/new-{index}.obj", obj_text(box))
    return folder


def prepare(source, out, *options):
    """Run the command in this process, on few and small views unless told otherwise."""
    defaults = {"--views": 4, "--size": 32, "--workers": 1}
    options += tuple(word for pair in defaults.items() if pair[0] not in options for word in pair)
    main(["prepare", *map(str, (source, "--out", out, *options))])
    return Dataset.open(out)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def index_of(dataset):
    return json.loads((dataset.root / "dataset.json").read_text())
