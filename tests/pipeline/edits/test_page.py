import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes


@pytest.mark.parametrize("softness", [1, 12])
def test_a_page_turns_white_and_keeps_its_ink_and_pictures(softness):
    shape = 384, 320
    ink = scenes.text(shape, 14)
    page = scenes.paint(ink, [0.05, 0.05, 0.08], [1, 1, 1])
    page[24:124, 150:290], page[260:340, 40:120] = 0.3, [0.2, 0.4, 0.7]
    light = scenes.paint(scenes.shadow(shape, softness), [0.75, 0.65, 0.5], [0.25, 0.24, 0.22])
    found = fi.delight(scenes.photo(page, light), page=True).pixels
    assert np.percentile(found[page.min(axis=2) == 1], 10) > 0.92
    for part in np.s_[30:118, 156:284], np.s_[266:334, 46:114], page.max(axis=2) < 0.2:
        assert scenes.color_step(found[part], page[part]) < 0.15
