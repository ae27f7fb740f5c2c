"""A line of the panel that says what is going on, or what went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

import viser

from segnerf_ns.errors import InputError
from segnerf_ns.viewer.markdown import as_text


class Notice:
    def __init__(self, server: viser.ViserServer) -> None:
        self._line = server.gui.add_markdown("", visible=False)

    def say(self, text: str) -> None:
        self._line.content, self._line.visible = as_text(text), bool(text)

    @contextmanager
    def during(self, text: str = "") -> Iterator[None]:
        """Say this while the block runs. Bad input ends the block, and is explained in its place."""
        self.say(text)
        try:
            yield
        except InputError as error:
            self.say(str(error))
        else:
            self.say("")
