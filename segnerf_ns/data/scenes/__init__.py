"""Scenes: posed images of one place, with labels whose instance ids need not agree between views."""

from segnerf_ns.data.scenes.layouts import Labels, open_scene
from segnerf_ns.data.scenes.scene import Scene, SceneView

__all__ = ["Labels", "Scene", "SceneView", "open_scene"]
