"""What nerfstudio's commands know, and do not pass on to a plugin."""

import inspect
from pathlib import Path
from typing import Any


def variable_of_caller(module: str, function: str, name: str) -> Any:
    """A local variable of the named function, if that is among this one's callers, and otherwise None."""
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (module, function):
        frame = frame.f_back
    return frame.f_locals.get(name) if frame else None


def config_being_opened() -> Path | None:
    """The --load-config of `ns-viewer`, `ns-eval`, `ns-export` or `ns-render`."""
    return variable_of_caller("nerfstudio.utils.eval_utils", "eval_setup", "config_path")


def config_being_trained() -> Path | None:
    """The --load-config of `ns-train`."""
    return getattr(variable_of_caller("nerfstudio.scripts.train", "main", "config"), "load_config", None)


def running_exporter() -> Any:
    """The options of `ns-export`, from before it has used them."""
    return variable_of_caller("nerfstudio.scripts.exporter", "main", "self")
