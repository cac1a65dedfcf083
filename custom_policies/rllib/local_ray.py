"""A Ray on this machine that listens on loopback and contacts nothing."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import ray
from ray._private import ray_constants, services

QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, what keeps a node on loopback
}


@contextmanager
def contained() -> Iterator[None]:
    """Ray nodes started in this block stay on loopback, report nothing, probe nothing and write no home."""
    os.environ.update(QUIET_ENVIRONMENT)
    # Without a token at hand, Ray would save a new one in the user's home.
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray_constants.ENABLE_RAY_CLUSTER = False  # Ray read the variable when it was imported
    # Even with no dashboard, Ray starts its server, which then only asks which cloud this is.
    with mock.patch.object(services, "start_api_server", return_value=(None, None)):
        yield


def start_local_ray(**options: Any) -> None:
    with contained():
        ray.init(address="local", include_dashboard=False, **{"logging_level": logging.WARNING} | options)
