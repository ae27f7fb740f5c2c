"""Defaults of nerfstudio's commands that do not suit this plugin, and that it has no hook to change."""

import dataclasses
import sys

from nerfstudio.configs.base_config import ViewerConfig

LOOPBACK = "127.0.0.1"


def was_given(option: str) -> bool:
    """A default is also a value that a user may ask for, and only the command line tells which it was."""
    return any(word.replace("_", "-").startswith(option) for word in sys.argv)


def keep_private(config: ViewerConfig) -> ViewerConfig:
    """The viewer has no login, so it listens on this machine only, unless the user names another address."""
    if was_given("--viewer.websocket-host") or config.websocket_host != ViewerConfig.websocket_host:
        return config
    return dataclasses.replace(config, websocket_host=LOOPBACK)
