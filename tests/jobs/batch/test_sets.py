"""Batches whose pictures depend on each other, or have masks of their own."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes

PAINT = scenes.mottled((128, 128))
CARD = np.pad(np.ones((24, 24), bool), ((90, 14), (90, 14)))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels if pixels.dtype == bool else fi.to_srgb(pixels)).save(name)


def read(name):
    return fi.read_image(name).pixels


def color(pixels):
    return pixels.mean(axis=(0, 1))


def succeeds(words):
    run = CliRunner().invoke(main, words)
    assert run.exit_code == 0, run.output


def test_udim_tiles_meet_across_and_up_but_strangers_stay():
    y, x = np.indices((256, 256))
    whole = scenes.mottled((256, 256)) * np.exp((x + y - 400) / 300)[..., None]
    for number, (top, left) in {1001: (128, 0), 1002: (128, 128), 1011: (0, 0), 1012: (0, 128)}.items():
        save(f"in/rock.{number}.png", whole[top : top + 128, left : left + 128])
    save("in/rock.1003.png", PAINT * [0.1, 0.3, 0.9])
    for _ in range(2):  # the second run finds its outputs current
        succeeds("delight in -o out")
    found = np.vstack([np.hstack([read(f"out/rock_delit.{n + k}.png") for k in (0, 1)]) for n in (1011, 1001)])
    gains = np.log(found / whole)
    assert np.abs(gains[:, 128] - gains[:, 127]).mean() < 0.03
    assert np.abs(gains[128] - gains[127]).mean() < 0.03
    np.testing.assert_allclose(color(found), color(whole), rtol=0.03)
    np.testing.assert_allclose(read("out/rock_delit.1003.png"), fi.delight("in/rock.1003.png").pixels, atol=2e-3)


def test_a_shared_scale_holds_when_a_white_card_enters():
    save("in/a.png", 0.3 * PAINT)
    save("in/b.png", np.where(CARD[..., None], 0.9, 0.3 * PAINT))
    succeeds("decompose in -o apart")
    succeeds("decompose in --shared-scale -o shared")
    apart, shared = ([read(f"{out}/{n}_reflectance.png")[:80].mean() for n in "ab"] for out in ("apart", "shared"))
    assert apart[0] > 2 * apart[1]
    assert shared[0] == pytest.approx(shared[1], rel=0.15)


@pytest.mark.parametrize(("job", "ending"), [("decompose", "reflectance"), ("delight", "delit")])
def test_a_card_in_one_picture_calibrates_the_set(job, ending):
    lamp = np.array([0.6, 0.45, 0.3])
    save("in/a.png", PAINT * lamp)
    save("in/b.png", np.where(CARD[..., None], 0.25, PAINT) * lamp)
    save("cards/b.png", CARD)
    assert "holds no card" in CliRunner().invoke(main, f"{job} in --card cards -o alone").output
    succeeds(f"{job} in --card cards --card-reflectance 0.25 --shared-scale -o out")
    first, second = (read(f"out/{name}_{ending}.png") for name in "ab")
    np.testing.assert_allclose(np.median(second[CARD], axis=0), 0.25, rtol=0.01)
    np.testing.assert_allclose(color(first[:80]), color(second[:80]), rtol=0.12)


def test_a_card_may_lie_outside_the_mask():
    save("a.png", np.where(CARD[..., None], 0.09, PAINT / 2))
    mask = np.pad(np.ones((60, 60), bool), (4, 64))
    (outcome,) = fi.delight_files("a.png", "out", mask=mask, card=CARD)
    np.testing.assert_allclose(read(outcome.outputs[0])[mask].mean(axis=0), PAINT[mask].mean(axis=0), rtol=0.05)


def test_each_picture_gets_its_own_mask_from_a_folder():
    for name in "a.png", "sub/a.png", "b.jpg", "lone.png":
        save(f"in/{name}", PAINT)
    masks = {"a": CARD, "sub/a": ~CARD, "b": CARD[::-1]}
    for name, stem in zip(("a.png", "sub/a_mask.png", "b.jpg.png"), masks, strict=True):
        save(f"in/masks/{name}", masks[stem])
    outcomes = fi.decompose_files("in", "out", mask="in/masks")
    assert [outcome.input.name for outcome in outcomes if outcome.error] == ["lone.png"]
    assert len(outcomes) == 4
    for stem, mask in masks.items():
        assert ((read(f"out/{stem}_reflectance.png").min(axis=2) < 1) == mask).all()
    save("in/masks/a.png", ~CARD)
    assert "other settings" in fi.decompose_files("in", "out", mask="in/masks")[0].error
    with pytest.raises(ValueError, match="folder of their own"):
        fi.decompose_files("in", "out", mask="in")


def test_the_files_of_hints_are_neither_decomposed_nor_replaced():
    save("in/a.png", PAINT)
    save("in/a_delit.png", CARD)
    (outcome,) = fi.delight_files("in", "in", hints=fi.Hints("in/a_delit.png"), overwrite=True)
    assert "also an input" in outcome.error


@pytest.mark.parametrize(("job", "ending"), [("decompose", "reflectance"), ("delight", "delit")])
def test_grey_pictures_share_a_scale(job, ending):
    save("in/a.png", 0.3 * PAINT[..., 0])
    save("in/b.png", np.where(CARD, 0.9, 0.3 * PAINT[..., 0]))
    succeeds(f"{job} in --shared-scale -o out")
    first, second = (read(f"out/{name}_{ending}.png")[:80].mean() for name in "ab")
    assert first == pytest.approx(second, rel=0.15)


def test_every_function_takes_a_mask_s_file():
    save("a.png", PAINT)
    save("mask.png", ~CARD)
    assert (fi.decompose("a.png", mask="mask.png").mask == ~CARD).all()
    assert (fi.delight("a.png", mask="mask.png").pixels == fi.delight("a.png", mask=~CARD).pixels).all()
    for several in fi.decompose_video, fi.decompose_sequence:
        assert all((result.mask == ~CARD).all() for result in several(["a.png"] * 2, mask=Path("mask.png")))
