"""A model in one safetensors file, which holds its classes and settings too and runs no code when loaded."""

import dataclasses
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import save

from segnerf_ns.atomic import staged
from segnerf_ns.errors import InputError, check_version, reading
from segnerf_ns.fields.base import Network
from segnerf_ns.fields.presets import NETWORKS
from segnerf_ns.fields.scene.network import SceneNetwork
from segnerf_ns.hub import download

FORMAT_VERSION = 1
RUN_MODEL = "model.safetensors"
"""What training keeps beside a run's config.yml."""


class PackedModel(NamedTuple):
    network: Network | SceneNetwork
    classes: tuple[str, ...]


def write_packed(path: Path, model: PackedModel, *, half: bool = False) -> None:
    description = {
        "format_version": FORMAT_VERSION,
        "network": next(name for name, kind in NETWORKS.items() if kind is type(model.network.config)),
        "settings": dataclasses.asdict(model.network.config),
        "classes": model.classes,
    }
    # Only what is learnt is rounded: a scene's buffers place it in the world.
    rounded = dict(model.network.named_parameters()) if half else {}
    weights = {
        name: (weight.half() if name in rounded else weight).cpu().contiguous()
        for name, weight in model.network.state_dict().items()
    }
    with staged(path) as file:
        file.write_bytes(save(weights, {"segnerf": json.dumps(description)}))


def read_packed(path: Path) -> PackedModel:
    """Read a packed model, or the latest one of a run, given its folder or its config.yml."""
    if path.is_dir() or (path.suffix.lower() in (".yml", ".yaml") and path.is_file()):
        path = (path if path.is_dir() else path.parent) / RUN_MODEL
    if not path.is_file():
        raise InputError(f"{path}: no such model")
    with reading(path, "a packed model"), safe_open(path, "pt") as file:
        description = json.loads((file.metadata() or {})["segnerf"])
        check_version(path, description["format_version"], FORMAT_VERSION)
        config = NETWORKS[description["network"]](**description["settings"])
        classes = tuple(description["classes"])
        with torch.random.fork_rng(devices=[]):
            network = config.build(len(classes))
        network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    return PackedModel(network.eval(), classes)


def locate(model: str | os.PathLike) -> Path:
    """A path, or the name of a Hugging Face repository, such as owner/name, that holds a model.safetensors."""
    path = Path(model)
    if not isinstance(model, str) or path.parent.exists() or path.suffix.lower() in (".safetensors", ".yml", ".yaml"):
        return path
    if not re.fullmatch(r"[\w-][\w.-]*/[\w.-]+", model):
        return path
    return download(model, "It is no file here either")


def read_object_model(model: str | os.PathLike) -> tuple[Network, tuple[str, ...]]:
    network, classes = read_packed(locate(model))
    if not isinstance(network, Network):
        raise InputError(f"{model}: is one scene, and no model of objects; open it with ns-viewer or `load_scene`")
    return network, classes


def adopt_weights(model: PackedModel, donor: PackedModel) -> None:
    """Copy every weight that fits. With other classes, the layers that name them start afresh."""
    own, given = model.network.state_dict(), donor.network.state_dict()
    model.network.load_state_dict(own | {name: given[name] for name in own if given[name].shape == own[name].shape})
