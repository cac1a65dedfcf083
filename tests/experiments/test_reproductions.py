"""The published findings, on one seed and, where the real length takes long, fewer steps."""

import importlib

import pytest
from PIL import Image


@pytest.fixture
def reproduce(cli, tmp_path, monkeypatch):
    def run(name, **shorter):
        module = importlib.import_module(f"rllib_configs.reproductions.{name.replace('-', '_')}")
        for constant, value in shorter.items():
            monkeypatch.setattr(module, constant, value)
        result = cli("reproduce", name, "--seeds", 1, "--out", tmp_path, "--json").json
        for figure in result["figures"]:
            assert len(Image.open(figure).getcolors(2**24)) > 100
        return result["tables"][0]["rows"]

    return run


def test_albert(reproduce):
    for row, published in zip(reproduce("albert"), (0.936, 0.959, 0.823), strict=False):
        assert row["our share"]["mean"] >= published


def test_littman(reproduce):
    rows = {row["against"]: row for row in reproduce("littman")}
    challenged, exploitability = rows["own challenger, ours"], rows["exploitability, ours"]
    assert challenged["MM"]["mean"] > 0.35 > 0.05 > challenged["QQ"]["mean"]
    assert exploitability["MM"]["mean"] < exploitability["QQ"]["mean"] / 2


def test_wolf(reproduce):
    pennies_phc, pennies_wolf, rps_phc, rps_wolf = (row["ours"]["mean"] for row in reproduce("wolf"))
    assert pennies_wolf < pennies_phc / 2
    assert rps_wolf < rps_phc / 2


def test_greenwald(reproduce):
    alpha = {"start": 0.5, "decay": 0.002 ** (1 / 200_000)}
    rows = reproduce("greenwald", STEPS=200_000, ALPHA=alpha)
    correlated, minimax, friend, _ = (row["kick-off value"]["mean"] for row in rows)
    assert [correlated, minimax] == pytest.approx([26.910299] * 2, abs=1)
    assert friend == pytest.approx(100)  # it counts on an own goal


def test_hu_wellman(reproduce):
    assert reproduce("hu-wellman")[0]["at equilibrium"] == "1 of 1"


def test_an_unknown_name_is_refused(cli):
    status, _, err = cli("reproduce", "litman")
    assert status == 2
    assert "did you mean 'littman'" in err
