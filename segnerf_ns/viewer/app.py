"""`segnerf view`: a page on which photos become a mesh. The browser draws that, so it turns at once."""

import numpy as np
import trimesh
import viser

from segnerf_ns.errors import InputError
from segnerf_ns.export.mesh_files import vertex_values
from segnerf_ns.palette import to_linear
from segnerf_ns.reconstruction.model import SegNeRF
from segnerf_ns.reconstruction.shape import Shape
from segnerf_ns.viewer import legend, photos
from segnerf_ns.viewer.downloads import Downloads
from segnerf_ns.viewer.editor import Editor
from segnerf_ns.viewer.page import Page, face_the_object, show
from segnerf_ns.viewer.selection import selected_parts
from segnerf_ns.viewer.state import Session, State, Subject
from segnerf_ns.viewer.uploads import Uploads

LOOKS = ("Parts", "Instances", "Colour")


class App:
    def __init__(self, server: viser.ViserServer, model: SegNeRF, category: str | None = None) -> None:
        self.page = page = Page(server)
        self.session = session = Session(Subject(), LOOKS[0], lambda: model, _build)
        self._drawn: tuple[State, str] | None = None
        self._handle: viser.GlbHandle | None = None
        self._turn, self._categories = False, model.categories
        gui = server.gui
        gui.configure_theme(control_layout="collapsible", show_logo=False, show_share_button=False)
        self.uploads = Uploads(page, session, model.categories, category)
        self._look = gui.add_dropdown("Show", LOOKS)
        with gui.add_folder("Edit"):
            Editor(page, session, np.eye(4))
        with gui.add_folder("Download"):
            Downloads(page, session)
        page.on_change(self._look, lambda look: setattr(session, "look", look))
        page.painters.append(self._paint)
        server.on_client_connect(face_the_object)
        page.do()

    def _paint(self) -> None:
        session = self.session
        show(self._look, value=session.look)
        try:
            shape = session.shape()
        except InputError:
            self.page.draw("parts", "", [], ())
            self._replace(None)
            raise
        selected = selected_parts(session.shape(exploded=False), session.selection)
        title = legend.title_of(shape, len(self._categories))
        self.page.draw("parts", title, legend.parts_of(shape, session.look), selected)
        if self._drawn != (session.state, session.look):
            self._replace(_coloured(shape, session.look))
            self._drawn = session.state, session.look

    def _replace(self, mesh: trimesh.Trimesh | None) -> None:
        """Under one name viser would go on drawing the old mesh, and it keeps one for each name: so two take turns."""
        old, self._handle, self._drawn, self._turn = self._handle, None, None, not self._turn
        if mesh is not None and not mesh.is_empty:
            self._handle = self.page.server.scene.add_mesh_trimesh(f"/shape-{self._turn}", mesh)
        if old:
            old.remove()


def _build(subject: Subject, model: SegNeRF) -> Shape:
    if not subject.photos:
        raise InputError("Drop a photo on the page, or several of one object.")
    return photos.reconstruct(model, subject.photos, subject.category)


def _coloured(shape: Shape, look: str) -> trimesh.Trimesh:
    if (mesh := shape.mesh()).is_empty:
        return mesh
    by_part = legend.colours_of(shape, look)
    colours = vertex_values(mesh, "colour") if by_part is None else by_part[vertex_values(mesh, "instance") - 1]
    # Without a material, glTF's is a metal, which looks black where it has nothing to reflect.
    visual = trimesh.visual.TextureVisuals(material=trimesh.visual.material.PBRMaterial(metallicFactor=0))
    visual.vertex_attributes["color"] = trimesh.visual.color.to_rgba(
        np.rint(255 * to_linear(colours / 255)).astype(np.uint8)
    )
    return trimesh.Trimesh(mesh.vertices, mesh.faces, vertex_normals=mesh.vertex_normals, visual=visual, process=False)
