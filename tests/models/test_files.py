import json
import pickle

import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes


@pytest.mark.parametrize("name", ["network", "boosted", "tappen", "logistic-retinex"])
def test_a_model_survives_its_file_and_damage_is_named(tmp_path, name):
    model, path = fi.shipped_model(name), tmp_path / "m.json"
    model.save(path)
    assert fi.load_model(path).to_json() == model.to_json()
    assert path.stat().st_size < (10e6 if name == "network" else 2e6)
    text, fields = path.read_text(), json.loads(path.read_text())
    last = list(fields)[-1]
    for damaged, cause in (
        (text[:-20], "truncated"),
        ("[]", "not a fastintrinsic model"),
        (json.dumps(fields | {"version": 99}), "upgrade"),
        (json.dumps(fields | {last: "x"}), "damaged"),
        (json.dumps(fields | {"kind": []}), "damaged"),
        (
            text.replace('"features":[[', '"features":[[9999')
            .replace('"features":[', '"features":[9999,')
            .replace("k1", "k"),
            "damaged",
        ),
    ):
        path.write_text(damaged)
        with pytest.raises(ValueError, match=cause):
            fi.load_model(path)


def test_a_method_refuses_another_s_model():
    with pytest.raises(TypeError, match="needs a boosted model"):
        fi.Boosted(fi.shipped_model("tappen"))


def test_a_network_is_checked_as_it_is_loaded(tmp_path):
    fields = json.loads(fi.shipped_model("network").to_json())
    flipped = fields["graph"][:5000] + fields["graph"][5000:5010].swapcase()[::-1] + fields["graph"][5010:]
    for change, cause in (
        ({"graph": flipped}, "checksum"),
        ({"trees": {"stages": fields["trees"]["stages"][1:]}}, "checksum"),
        ({"detail": {"stages": fields["trees"]["stages"][1:]}}, "checksum"),
        ({"architecture": 2}, "upgrade"),
        ({"detail": fields["trees"]}, "one stage"),
        ({"samples": -1}, "samples"),
        ({"samples": float("inf")}, "samples"),
    ):
        (tmp_path / "m.json").write_text(json.dumps(fields | change))
        with pytest.raises(ValueError, match=cause):
            fi.load_model(tmp_path / "m.json")


def test_a_network_that_has_run_can_be_sent_to_another_process():
    method = fi.Network(fi.shipped_model("network"))
    expected = fi.decompose(scenes.photo(), method=method).shading
    assert (fi.decompose(scenes.photo(), method=pickle.loads(pickle.dumps(method))).shading == expected).all()


@pytest.mark.parametrize("name", ["boosted", "tappen"])
def test_models_of_format_1_give_what_they_gave(data, name):
    path = data / f"released/{name}.json"
    method = fi.Boosted(path) if name == "boosted" else fi.Tappen(model=path, propagate=False)
    with np.load(data / "released/expected.npz") as expected:
        found = fi.decompose(data / "released/picture.png", method=method).reflectance
        np.testing.assert_allclose(found, expected[name], atol=2e-3)
