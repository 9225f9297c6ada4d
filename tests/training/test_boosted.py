from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes


def test_boosted_training_is_repeatable_and_learns_from_a_user_s_truth(tmp_path):
    fi.write_image(tmp_path / "a_albedo.png", scenes.patches())
    fi.write_image(tmp_path / "a_shading.png", scenes.folds() / 1.2)
    run = CliRunner().invoke(
        main,
        [
            "train",
            str(tmp_path),
            "--method",
            "boosted",
            "--scenes",
            "6",
            "--threads",
            "1",
            "-o",
            str(tmp_path / "m.json"),
        ],
    )
    assert run.exit_code == 0
    assert fi.train_boosted(tmp_path, scenes=6).to_json() == fi.load_model(tmp_path / "m.json").to_json()
    unseen = scenes.photo(scenes.patches(seed=5), scenes.folds(seed=6))
    assert (
        scenes.spread(fi.decompose(unseen, method=fi.Boosted(tmp_path / "m.json")).shading, scenes.folds(seed=6)) < 0.08
    )
