"""The viewer's controls: which object, from which views, shown how."""

import contextlib
from collections.abc import Callable

import numpy as np
import viser
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO, Viewer
from nerfstudio.viewer.viewer_elements import ViewerControl

from segnerf_ns.data.dataset import Dataset
from segnerf_ns.errors import InputError
from segnerf_ns.evaluation.views import source_views
from segnerf_ns.geometry.viewpoints import SOURCES, look_at_origin
from segnerf_ns.inference.legend import as_text, legend, thumbnails
from segnerf_ns.plugin.dataparser import Focus, parse_views

OUTPUTS = {"Parts": "semantics_rgb", "Colour": "rgb", "Depth": "depth"}
START = look_at_origin(40, 20, 2.2)[:3, 3] * VISER_NERFSTUDIO_SCALE_RATIO
CPU_FRAME_RATE = 12  # nerfstudio aims at 30, which a CPU reaches only by blurring


class ObjectPanel(ViewerControl):
    def __init__(self, dataset: Dataset, focus: Focus, look_at: Callable[[Focus], None], has_parts: bool) -> None:
        self._dataset, self._focus, self._look_at = dataset, focus, look_at
        self._has_parts = has_parts

    def _setup(self, viewer: Viewer) -> None:
        super()._setup(viewer)
        gui, splits, (stored, views) = viewer.viser_server.gui, self._dataset.splits, self._focus
        filled = [split for split in ("test", "val", "train") if splits[split]]
        split = next((split for split in filled if stored.name in splits[split]), filled[0])
        counts = [str(count) for count in range(1, min(len(SOURCES), len(stored.poses)) + 1)]
        with gui.add_folder("SegNeRF", order=-2):
            show = gui.add_dropdown("Show", list(OUTPUTS), "Parts" if self._has_parts else "Colour")
            self._split = gui.add_dropdown("Split", filled, split)
            self._object = gui.add_dropdown("Object", splits[split], stored.name)
            count = gui.add_dropdown("Source count", counts, counts[: len(views)][-1])
            self._views = gui.add_text("Source views", _spell(views), hint="View numbers, with spaces between")
            self._sources = gui.add_markdown(thumbnails([stored.rgba(view) for view in views]))
            self._message = gui.add_markdown("", visible=False)
        with gui.add_folder("Legend", order=-1, visible=self._has_parts):
            gui.add_markdown(legend(self._dataset.classes))

        show.on_update(lambda _: self._show(OUTPUTS[show.value]))
        self._split.on_update(lambda _: setattr(self._object, "options", splits[self._split.value]))
        self._object.on_update(lambda _: self._refocus())
        count.on_update(
            lambda _: setattr(self._views, "value", _spell(source_views(self._focus.stored, int(count.value))))
        )
        self._views.on_update(lambda _: self._refocus(self._views.value))
        viewer.viser_server.on_client_connect(self._welcome)
        viewer.control_panel.update_output_options([*OUTPUTS.values(), "accumulation"])
        viewer.control_panel._layer_depth.value = False
        self._show(OUTPUTS[show.value])

    def _show(self, output: str) -> None:
        self.viewer.control_panel._output_render.value = output

    def _welcome(self, client: viser.ClientHandle) -> None:
        client.camera.position, client.camera.look_at = START, np.zeros(3)
        renderer = self.viewer.render_statemachines.get(client.client_id)
        if renderer and self.viewer.pipeline.device.type == "cpu":
            renderer.target_fps = CPU_FRAME_RATE

    def _refocus(self, views: str | None = None) -> None:
        viewer = self.viewer
        try:
            stored = self._dataset.object(self._object.value)
            if views is None:  # another object has other views
                chosen = source_views(stored, min(len(self._focus.views), len(stored.poses)))
            else:
                chosen = parse_views(views, stored)
            if (stored.name, chosen) != (self._focus.stored.name, self._focus.views):
                with viewer.train_lock or contextlib.nullcontext():
                    self._look_at(Focus(stored, chosen))
                    self._focus = Focus(stored, chosen)
                    self._redraw_cameras()
                self._sources.content = thumbnails([stored.rgba(view) for view in chosen])
        except InputError as error:
            self._message.content, self._message.visible = as_text(str(error)), True
            return
        self._message.visible = False
        if views is None:
            self._views.value = _spell(chosen)
        viewer._trigger_rerender()

    def _redraw_cameras(self) -> None:
        for handle in self.viewer.camera_handles.values():
            handle.remove()
        sources = self.viewer.pipeline.datamanager.train_dataset
        assert sources is not None
        self.viewer.init_scene(sources, self.viewer.train_state)


def _spell(views: list[int]) -> str:
    return " ".join(map(str, views))
