"""A trained scene, as a shape whose parts are its things."""

import os

from segnerf_ns.errors import InputError
from segnerf_ns.fields.runtime import default_device, reuse_freed_memory
from segnerf_ns.fields.scene.field import SceneField
from segnerf_ns.fields.scene.network import SceneNetwork
from segnerf_ns.inference.packed import locate, read_packed
from segnerf_ns.inference.shape import Shape
from segnerf_ns.inference.things import SceneSkin


def load_scene(run: str | os.PathLike, *, device: str | None = None) -> Shape:
    """Open a `pcff` run, given its config.yml or a packed file. The shape is in the frame of the scene's own poses."""
    reuse_freed_memory()
    network, classes = read_packed(locate(run))
    if not isinstance(network, SceneNetwork):
        raise InputError(f"{run}: is a model of objects, and no scene; open it with `SegNeRF.load`")
    return scene_shape(network.to(device or default_device()), classes)


def scene_shape(network: SceneNetwork, classes: tuple[str, ...]) -> Shape:
    return Shape(SceneField(network), classes, network.to_scene, SceneSkin)
