"""What objects and scenes share in nerfstudio's viewer: the state, what is shown, the legend, editing and commands."""

import contextlib
import functools
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import viser
from nerfstudio.viewer.export_panel import show_command_modal
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO, Viewer
from nerfstudio.viewer.viewer_elements import ViewerControl

from segnerf_ns.errors import InputError
from segnerf_ns.plugin import commands
from segnerf_ns.plugin.shape_model import ShapeModel, edits_file
from segnerf_ns.reconstruction.editing.files import read_edits
from segnerf_ns.reconstruction.shape import Shape
from segnerf_ns.viewer import legend
from segnerf_ns.viewer.downloads import Downloads
from segnerf_ns.viewer.editor import Editor
from segnerf_ns.viewer.page import Page, show
from segnerf_ns.viewer.selection import selected_parts
from segnerf_ns.viewer.serving import serve_our_page
from segnerf_ns.viewer.state import Session, Subject
from segnerf_ns.viewer.uploads import Uploads

OUTPUTS = {
    "Parts": "semantics_rgb",
    "Colour": "rgb",
    "Features": "features_rgb",
    "Depth": "depth",
    "Opacity": "accumulation",
}
CPU_FRAME_RATE = 12  # nerfstudio aims at 30, which a CPU reaches only by blurring
FOLLOW = 3.0  # seconds between pictures of a model in training
STATUS = {"training": "Training", "paused": "Paused", "completed": "Finished"}


class ShapePanel(ViewerControl):
    title, start_look, can_explode = "SegNeRF", "Parts", True
    meshes_quickly = True
    """Or else the list names classes until the user selects something."""

    def __init__(self, model: ShapeModel, *, has_classes: bool) -> None:
        self.model, self._has_classes = model, has_classes
        serve_our_page()

    def _start(self) -> Subject:
        return Subject()

    def _build(self, subject: Subject, network: Any) -> Shape:
        return self.model.shape_of(network)

    def _add_controls(self) -> None:
        Uploads(self.page, self.session, ())

    def _place(self, camera: viser.CameraHandle) -> None:
        raise NotImplementedError

    def _title(self, shape: Shape) -> str:
        return "Things"

    def _labels(self) -> Sequence[int]:
        """The classes that may occur."""
        return [*range(1, len(self.model.classes) + 1), 0]

    def _setup(self, viewer: Viewer) -> None:
        super()._setup(viewer)
        server, controls = viewer.viser_server, viewer.control_panel
        self.page = page = Page(server)
        self.session = Session(
            self._start(), self.start_look if self._has_classes else "Colour", self._weights, self._build
        )
        viewer.pause_train.visible &= viewer.trainer is not None
        with server.gui.add_folder(self.title, order=-3):
            self._look = server.gui.add_dropdown("Show", list(OUTPUTS), self.session.look)
            self._add_controls()
        with server.gui.add_folder("Edit", order=-2):
            to_viewer = np.diag([VISER_NERFSTUDIO_SCALE_RATIO] * 3 + [1]) @ self.model.to_nerfstudio
            Editor(page, self.session, to_viewer, can_explode=self.can_explode)
        with server.gui.add_folder("Download", order=-1, expand_by_default=False):
            Downloads(page, self.session)
        self._offer_labelled_mesh()
        if viewer.trainer is None and (path := edits_file()):
            self.session.load(read_edits(path))

        controls.update_output_options(list(OUTPUTS.values()))
        controls._layer_depth.value, controls._output_render.value = False, OUTPUTS[self.session.look]
        page.on_change(self._look, lambda look: setattr(self.session, "look", look))
        looks = {output: look for look, output in OUTPUTS.items()}
        page.on_change(controls._output_render.gui_handle, lambda output: setattr(self.session, "look", looks[output]))
        page.painters.append(self._paint)
        self._shown: object = None

        # Until this has run the viewer has no cameras, and a model in training may have no weights.
        self.draw_cameras = viewer.init_scene

        def begin(*arguments: Any, **options: Any) -> None:
            self.draw_cameras(*arguments, **options)
            self._begin()

        vars(viewer)["init_scene"] = begin
        if viewer.trainer is None:
            _show_loaded_step(viewer)

    def _begin(self) -> None:
        self.viewer.viser_server.on_client_connect(self._welcome)
        if self.viewer.trainer is not None:
            threading.Thread(target=self._follow_training, daemon=True).start()

    def _offer_labelled_mesh(self) -> None:
        gui = self.viewer.viser_server.gui
        *_, export_tab = (
            each for each in gui._container_handle_from_id.values() if isinstance(each, viser.GuiTabHandle)
        )
        with export_tab, gui.add_folder("Mesh in named parts", order=-1):
            button = gui.add_button("Generate Command", icon=viser.Icon.TERMINAL_2)
        command = f"ns-export marching-cubes --load-config {self._config} --output-dir exports/parts"
        self.page.on_click(button, lambda client: show_command_modal(client, "mesh", command))

    @functools.cached_property
    def _config(self) -> Any:
        return self.viewer.log_filename.with_name("config.yml")

    def locked(self) -> contextlib.AbstractContextManager:
        """Against training and rendering, which the page would otherwise work beside."""
        return self.viewer.train_lock or contextlib.nullcontext()

    def _weights(self) -> Any:
        with self.locked():
            return self.model.frozen()

    def _is_training(self) -> bool:
        return self.viewer.trainer is not None and self.viewer.trainer.training_state == "training"

    def _paint(self) -> None:
        session = self.session
        show(self._look, value=session.look)
        show(self.viewer.control_panel._output_render, value=OUTPUTS[session.look])
        if not session.is_held and (self._is_training() or not self.meshes_quickly):
            self._show(None)
            classes = legend.classes_of(self.model.classes, self._labels(), session.look)
            self.page.draw("parts", "Classes", classes, ())
            return
        try:
            shape = session.shape()
        except InputError:
            self._show(self.model.shape_of(self._weights()).without_parts())
            self.page.draw("parts", "", [], ())
            raise
        self._show(shape if session.is_held else None)
        selected = selected_parts(session.shape(exploded=False), session.selection)
        self.page.draw("parts", self._title(shape), legend.parts_of(shape, session.look), selected)

    def _show(self, shape: Shape | None) -> None:
        if self._shown != (shown := (self.session.state, self.session.look, shape is None)):
            # viser may drop nerfstudio's own callback for the output, when a control has two.
            self._shown, self.viewer.output_type_changed = shown, True
            self.model.pin(shape)
            self.viewer._trigger_rerender()

    def _welcome(self, client: viser.ClientHandle) -> None:
        commands.rewrite_commands(
            client, lambda text: commands.for_screen(text, self.session.state, self._config, OUTPUTS[self.session.look])
        )
        renderer = self.viewer.render_statemachines.get(client.client_id)
        if renderer and self.viewer.pipeline.device.type == "cpu":
            renderer.target_fps = CPU_FRAME_RATE
        self.page.do(lambda: self._place(client.camera))

    def _follow_training(self) -> None:
        """nerfstudio paces its pictures for a GPU's steps, and would draw none in a short run on a CPU."""
        trainer: Any = self.viewer.trainer
        last = 0, ""
        while threading.main_thread().is_alive():
            step, status = getattr(trainer, "steps_done", 0), STATUS[trainer.training_state]
            held = ". The edits keep the weights that they began with" * (self.session.is_held and status == "Training")
            self.page.draw("status", f"{status}: step {step:,}{held}")
            if (step, status) != last and self.viewer.viser_server.get_clients():
                self.viewer.update_step(step)
                self.viewer._trigger_rerender()
                if status != last[1]:
                    self.page.do()
                last = step, status
            time.sleep(FOLLOW if status == "Training" else 0.5)


def _show_loaded_step(viewer: Viewer) -> None:
    """`ns-viewer` tells the viewer its checkpoint's step once, and that would leave it at 0."""
    update_scene = viewer.update_scene

    def told(step: int) -> None:
        viewer.update_step(step + 1)
        update_scene(step)

    vars(viewer)["update_scene"] = told
