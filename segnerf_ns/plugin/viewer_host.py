"""The viewer has no login, so it listens on this machine only, unless the user names another address."""

import dataclasses
import sys

from nerfstudio.configs.base_config import ViewerConfig

LOOPBACK = "127.0.0.1"


def keep_private(config: ViewerConfig) -> ViewerConfig:
    # nerfstudio's default is also an address that a user may ask for, and only the command line tells which.
    named = any(word.replace("_", "-").startswith("--viewer.websocket-host") for word in sys.argv)
    if named or config.websocket_host != ViewerConfig.websocket_host:
        return config
    return dataclasses.replace(config, websocket_host=LOOPBACK)
