"""Several runs, grouped by variant, with their seeds side by side."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rllib_configs.run_folder import Metrics, describe_variant, headline_metrics, read_run
from rllib_configs.spread import Spread
from soccer_zoo.core.errors import InputError, unknown


class Series(NamedTuple):
    """One variant of one run: a history for each seed."""

    label: str
    histories: list[list[Metrics]]

    def final(self, metric: str) -> list[float]:
        """Each seed's last known value."""
        known = [[each[metric] for each in history if metric in each] for history in self.histories]
        return [values[-1] for values in known if values]


class Comparison:
    def __init__(self, runs: Sequence[str], metrics: Sequence[str] = ()) -> None:
        self.runs: dict[str, dict[str, Any]] = {}
        self.series: list[Series] = []
        for name in dict.fromkeys(runs):
            self.runs[name], records = read_run(Path(name).expanduser())
            if not records:
                raise InputError(f"{name} has no metrics yet; they are collected when `train` ends")
            variants: dict[str, Series] = {}
            for record in records:
                label = f"{name}: {describe_variant(record.variant)}" if record.variant else name
                variants.setdefault(json.dumps(record.variant), Series(label, [])).histories.append(
                    record.history
                )
            self.series += variants.values()
        logged = {
            key for series in self.series for history in series.histories for each in history for key in each
        }
        for metric in metrics:
            if metric not in logged:
                raise unknown("metric", metric, sorted(logged))
        self.metrics = list(metrics) or headline_metrics(logged)

    def rows(self) -> list[dict[str, Any]]:
        """The final table."""
        return [
            {
                "run": series.label,
                "seeds": len(series.histories),
                "env_steps": int(np.median(series.final("env_steps"))),
                **{metric: Spread.of(series.final(metric)) for metric in ("train_seconds", *self.metrics)},
            }
            for series in self.series
        ]
