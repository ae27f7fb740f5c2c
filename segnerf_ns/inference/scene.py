"""A trained scene, as a shape whose parts are its things."""

import os

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from segnerf_ns.errors import InputError
from segnerf_ns.fields.runtime import default_device, reuse_freed_memory
from segnerf_ns.fields.scene.field import SceneField
from segnerf_ns.fields.scene.network import SceneNetwork
from segnerf_ns.inference.packed import locate, read_packed
from segnerf_ns.inference.parts import Parts, islands
from segnerf_ns.inference.shape import Shape
from segnerf_ns.inference.skin import Skin, edges_of

E = lambda k, d: float(os.environ.get(k, d))
CALM = E("CALM", 0.9)  # the cosine above which a vertex is like all its neighbours, and so on no border
ALIKE = E("ALIKE", 0.85)
GAP = E("GAP", 0.12)  # like features farther apart than this are two things, which no view may have shown together
FEWEST_VERTICES = E("FEW", 4)
SEEDS = 500


def load_scene(run: str | os.PathLike, *, device: str | None = None) -> Shape:
    """Open a `pcff` run, given its config.yml or a packed file. The shape is in the frame of the scene's own poses."""
    reuse_freed_memory()
    network, classes = read_packed(locate(run))
    if not isinstance(network, SceneNetwork):
        raise InputError(f"{run}: is a model of objects, and no scene; open it with `SegNeRF.load`")
    return scene_shape(network.to(device or default_device()), classes)


def scene_shape(network: SceneNetwork, classes: tuple[str, ...]) -> Shape:
    return Shape(SceneField(network), classes, network.to_scene, SceneSkin)


class SceneSkin(Skin):
    speck, reach = 1e-4, 0.15
    field: SceneField

    def _group(self) -> Parts:
        """A thing's surface is broken wherever no camera saw it, so things are grouped by their features."""
        unit, chances = self.unit_features.numpy(), self.appearance.logits.softmax(-1).numpy()
        groups = np.zeros(len(unit), int)
        if (calm := np.flatnonzero(_is_calm(unit, edges_of(self.faces)))).size and chances.shape[1] > 1:
            found = _split_at_gaps(self.vertices[calm], _alike_groups(unit[calm]))
            if (large := np.bincount(found)[found] >= FEWEST_VERTICES).any():
                groups = found[large][self.most_alike_among(calm[large])]
        votes = np.zeros((groups.max(initial=0) + 1, chances.shape[1]))
        np.add.at(votes, groups, chances)
        labels = votes.argmax(1)[groups]
        is_stuff = self.field.network.is_stuff.numpy(force=True)[labels]
        instances = np.unique(np.where(is_stuff, -labels, groups + 1), return_inverse=True)[1]
        confidence = np.bincount(instances, chances[np.arange(len(labels)), labels]) / np.bincount(instances)
        return Parts(labels, instances + 1, confidence)


def _is_calm(unit: Float[np.ndarray, "n features"], edges: Int[np.ndarray, "edges 2"]) -> Bool[np.ndarray, " n"]:
    rough = edges[np.einsum("ef,ef->e", unit[edges[:, 0]], unit[edges[:, 1]]) < CALM]
    return np.bincount(rough.ravel(), minlength=len(unit)) == 0


def _alike_groups(unit: Float[np.ndarray, "n features"]) -> Int[np.ndarray, " n"]:
    """Take the densest group of like features again and again, however small it is."""
    left, centres = unit, []
    while len(left):
        seeds = left[:: -(-len(left) // SEEDS)]
        near = seeds @ seeds.T > ALIKE
        densest = near.sum(1).argmax()
        centres.append(seeds[near[densest]].mean(0) / np.linalg.norm(seeds[near[densest]].mean(0)))
        left = left[(left @ centres[-1] <= ALIKE) & (left @ seeds[densest] <= ALIKE)]
    return (unit @ np.transpose(centres)).argmax(1)


def _split_at_gaps(points: Float[np.ndarray, "n 3"], groups: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    cells, members = np.unique(np.column_stack([np.floor(points * 3 / GAP), 4 * groups]), axis=0, return_inverse=True)
    return islands(KDTree(cells).query_pairs(3, output_type="ndarray"), len(cells))[members.ravel()]
