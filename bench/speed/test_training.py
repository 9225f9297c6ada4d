"""Training, at a small part of its usual length, and model files."""

from functools import partial

import pytest

import fastintrinsic as fi
from bench.speed import inputs
from bench.speed.processes import command, python

SINGLE = {"threaded": False, "traced": False}


def test_tappen(race):
    race("`train_tappen`", "as shipped", fi.train_tappen, **SINGLE)


def test_logistic_retinex(race):
    race("`train_logistic_retinex`", "as shipped", fi.train_logistic_retinex, **SINGLE)


@pytest.mark.parametrize("scenes", [4, 16])
def test_boosted(race, scenes):
    race("`train_boosted`", f"{scenes} scenes", partial(fi.train_boosted, scenes=scenes), **SINGLE, warm=scenes > 4)


def test_network(race, tmp_path):
    pytest.importorskip("torch", reason="fine-tuning needs the train extra")
    words = "train", inputs.ground_truth(tmp_path, "256x256", 2), "--samples", 32, "-o", tmp_path / "m.json"
    race("`fastintrinsic train`, which is `train_network`", "32 samples", partial(command, *words), **SINGLE, warm=True)


@pytest.mark.parametrize("name", ["tappen", "network"])
def test_save(race, tmp_path, name):
    ours = partial(fi.shipped_model(name).save, tmp_path / "m.json", overwrite=True)
    race("a model's `save`", name, ours, threaded=False)


@pytest.mark.parametrize("name", ["tappen", "network"])
def test_load(race, tmp_path, name):
    fi.shipped_model(name).save(tmp_path / "m.json")
    race("`load_model`", name, partial(fi.load_model, tmp_path / "m.json"), threaded=False)


@pytest.mark.parametrize("call", ['shipped_model("network")', "filter_bank()"])
def test_first_calls(race, call):
    """Later calls give what the first one kept."""
    script = f"import fastintrinsic as fi; fi.{call.split('(')[0]}"
    rivals = {"importing it alone": partial(python, "-c", script)}
    race(f"`{call}`, with Python's start", "", partial(python, "-c", f"{script}; fi.{call}"), rivals, **SINGLE)
