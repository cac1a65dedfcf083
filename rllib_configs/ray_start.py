"""Starting a Ray that listens on loopback and contacts nothing, or joining a cluster."""

import contextlib
import importlib
import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from soccer_zoo.core.errors import InputError

CONNECT_SECONDS = 5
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
    from ray._private import ray_constants, services

    ray_constants.ENABLE_RAY_CLUSTER = False  # read at import, which the caller may have done already
    # Even with no dashboard, Ray starts its server, which then only asks which cloud this is.
    with mock.patch.object(services, "start_api_server", return_value=(None, None)):
        yield


def check_reachable(address: str) -> None:
    """Ray itself retries a dead address for minutes."""
    if address == "auto":
        return
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not place.hostname or place.port is None:
            raise ValueError
    except ValueError:
        raise InputError(f"a cluster address is HOST:PORT or auto, not {address!r}") from None
    try:
        socket.create_connection((place.hostname, place.port), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"no Ray cluster answers at {address} ({error})") from None


def connect(address: str | None = None, **options: Any) -> None:
    if address is not None:
        check_reachable(address)
    if "include_dashboard" in options:
        raise InputError("start_ray runs no dashboard; for one, start a cluster and give its address")
    import ray

    options = {"logging_level": logging.WARNING} | options
    if ray.is_initialized():
        pass
    elif address is None:
        with contained():
            ray.init(address="local", include_dashboard=False, **options)
    else:
        try:
            ray.init(address=address, **options)
        except ConnectionError as error:
            raise InputError(f"no Ray cluster answers at {address} ({error})") from None
    for module in ("tabular", "dqn", "ppo", "maddpg"):
        with contextlib.suppress(ImportError):
            importlib.import_module(f"custom_policies.rllib.{module}")
