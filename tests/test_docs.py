"""The manual's examples run, and it names everything that is public."""

import doctest
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The files that the examples mention."""
    monkeypatch.chdir(tmp_path)
    photo = Image.fromarray(scenes.photo(scenes.patches((120, 160))))
    for name in (
        "photo.jpg",
        "texture.png",
        "photos/a.jpg",
        "tiles/rock.1001.png",
        "tiles/rock.1002.png",
        "frames/1.png",
        "frames/2.png",
        "examples/reflectance/a.png",
    ):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        photo.save(name)
    Image.fromarray(np.pad(np.ones((60, 60), bool), ((30, 30), (50, 50)))).save("mask.png")
    for name in "strokes.png", "card.png", "masks/a.png", "cards/a.png":
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy("mask.png", name)
    Image.merge("RGBA", [*photo.split(), Image.open("mask.png").convert("L")]).save("atlas.png")
    for name in "examples/shading/a.png", "truth/a_shading.png", "truth/b_shading.png":
        fi.write_image(name, scenes.folds((120, 160)) / 1.2)
    for name in "truth/a_albedo.png", "truth/b_albedo.png", "theirs/a_reflectance.png":
        fi.write_image(name, scenes.patches((120, 160)))


@pytest.mark.usefixtures("workplace")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, names)
        for line in re.findall(r"^fastintrinsic (.*)", block, re.MULTILINE):
            run = CliRunner().invoke(main, shlex.split(line, comments=True))
            assert run.exit_code == 0, run.output
    for link, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["decompose", "integrate"])
def test_docstring_examples(name):
    failed, tried = doctest.testmod(sys.modules[getattr(fi, name).__module__])
    assert (failed, tried > 0) == (0, True)


def words_in_code(page):
    """The whole words between backticks, outside examples, so that "--overwrite" does not vouch for "-o"."""
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", page, flags=re.DOTALL))
    return set(re.findall(r"[\w-]+", " ".join(spans)))


def test_the_reference_names_every_public_name_and_option():
    api, commands = ((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("api.md", "commands.md"))
    assert set(fi.__all__) - words_in_code(api) == set()
    flags = {flag for command in main.commands.values() for parameter in command.params for flag in parameter.opts}
    documented = {word for word in words_in_code(commands) if word[0] == "-"}
    assert {flag for flag in flags if flag[0] == "-"} == documented - {"--help"}
    assert set(main.commands) <= words_in_code(commands)


def test_the_demo_can_be_run_twice(tmp_path):
    for _ in range(2):
        assert CliRunner().invoke(main, ["demo", "-o", str(tmp_path)]).exit_code == 0
    assert fi.read_image(tmp_path / "demo_preview.png").pixels.shape == (480, 3 * 480, 3)


def test_imports_point_one_way():
    order = [
        "checks",
        "method_names",
        "progress",
        "kernels",
        "color",
        "metrics",
        "io",
        "models",
        "methods",
        "pipeline",
        "training",
        "jobs",
        "compat",
        "cli",
    ]
    for rank, name in enumerate(order):
        for path in [*ROOT.glob(f"fastintrinsic/{name}/**/*.py"), *ROOT.glob(f"fastintrinsic/{name}.py")]:
            assert set(re.findall(r"from fastintrinsic\.(\w+)", path.read_text(encoding="utf-8"))) <= set(
                order[: rank + 1]
            ), path
