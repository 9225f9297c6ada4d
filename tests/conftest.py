import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=30, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def missing(reason):
    """A user's run skips what it cannot test. The project's own checks must not."""
    (pytest.fail if os.environ.get("FASTINTRINSIC_TEST_ALL") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """Real photographs and known answers, which are not ours to ship."""
    folder = Path(os.environ.get("FASTINTRINSIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        missing("needs the external test data: set FASTINTRINSIC_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def train_extra():
    if not all(map(find_spec, ["torch", "onnx", "mitsuba", "pyoidn", "trimesh"])):
        missing("needs the train extra")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["network", "boosted", "tappen", "retinex"])
def method(request):
    return request.param
