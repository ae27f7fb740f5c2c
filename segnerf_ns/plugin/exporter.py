"""Makes `ns-export` write labelled meshes.

A plugin cannot add to that command, so three names that it calls are rebound once it has loaded one of our runs.
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import trimesh
from nerfstudio.utils.rich_utils import CONSOLE

from segnerf_ns.errors import InputError, exit_on_input_error
from segnerf_ns.inference.mesh_files import write_mesh
from segnerf_ns.inference.shape import MAX_RESOLUTION
from segnerf_ns.plugin.defaults import was_given
from segnerf_ns.plugin.model import SegNeRFModel

MODULE = "nerfstudio.scripts.exporter"
SEAMS = ("generate_mesh_with_multires_marching_cubes", "texture_utils", "generate_point_cloud")


def adapt(model: SegNeRFModel) -> None:
    module: Any = sys.modules.get(MODULE)
    if module is None:
        return
    from nerfstudio.exporter.exporter_utils import generate_point_cloud  # loads Open3D, as the exporter has

    @exit_on_input_error()
    def surface(resolution: int) -> trimesh.Trimesh:
        mesh = model.shape().mesh(resolution=resolution)
        if mesh.is_empty:
            raise InputError("the model sees nothing solid in this object; train it for longer")
        return mesh

    def marching_cubes(resolution: int, **_: Any) -> SimpleNamespace:
        # The command's default of 1024 is far finer than anything in the field.
        mesh = surface(min(resolution, MAX_RESOLUTION))
        return SimpleNamespace(export=lambda path: write_mesh(path, mesh))

    def point_cloud(**options: Any) -> Any:
        surface(64)  # nerfstudio would cast rays at an empty field for ever
        if options["rgb_output_name"] == "rgb" and not was_given("--rgb-output-name"):
            options["rgb_output_name"] = "semantics_rgb"
        return generate_point_cloud(**options)

    @exit_on_input_error()
    def label_in_place_of_texture(mesh: Any, pipeline: Any, output_dir: Path, **_: Any) -> None:
        labelled = model.shape().label_mesh(mesh.vertices.numpy(force=True), mesh.faces.numpy(force=True))
        for path in (output_dir / "mesh.ply", output_dir / "mesh.glb"):
            write_mesh(path, labelled)
            CONSOLE.print(f"Wrote {path}", markup=False)

    replacements = (marching_cubes, SimpleNamespace(export_textured_mesh=label_in_place_of_texture), point_cloud)
    for name, replacement in zip(SEAMS, replacements, strict=True):
        setattr(module, name, replacement)
