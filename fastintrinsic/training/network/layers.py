"""The network. From a coarse scale to the finest, it shares out derivatives and integrates them, as the paper does.

Colours are logarithms on three axes: brightness, warmth and green. An estimate is log shading on those axes.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastintrinsic.kernels.imaging.tint import COLOR_AXES
from fastintrinsic.training.network.encoder import WIDTHS as ENCODED
from fastintrinsic.training.network.encoder import Encoder
from fastintrinsic.training.network.fields import change, double, ends, gradients, halve, integrate, shares_of, total

FLOOR = 7e-4
WIDTHS = 16, 32, 56, 80, 128  # of the decoder, from a half of the picture's size down
TREES, INSIDE = 3, 4  # the planes that follow the picture's three
CUES = 16
EMBEDDING = 10


class Prediction(NamedTuple):
    brightness: Tensor  # of the log shading, at the picture's size
    estimates: list[Tensor]  # at a half of that size, a quarter, and so on
    odds: Tensor  # the log odds that finer detail is shading, at half size
    mismatch: Tensor  # in training: how far true reflectance differs among the pixels that were pooled


def on_color_axes(log_rgb: Tensor) -> Tensor:
    return (log_rgb.new_tensor(COLOR_AXES) @ log_rgb.flatten(2)).view_as(log_rgb)


def _scaled(field: Tensor, *factors: float) -> Tensor:
    return field * field.new_tensor(factors)[:, None, None]


def _packed(field: Tensor) -> Tensor:
    return field.contiguous(memory_format=torch.channels_last)


def _silent(inputs: int, outputs: int) -> nn.Conv2d:
    """A layer that starts by giving 0, so that the untrained network follows the trees."""
    layer = nn.Conv2d(inputs, outputs, 1)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _from_trees(planes: Tensor) -> Tensor:
    return functional.pad(planes[:, TREES:INSIDE], (0, 0, 0, 0, 0, 2))


def _cues(planes: Tensor, estimate: Tensor) -> Tensor:
    """What a scale is told about the picture, the trees' shading and the estimate so far, at about unit size."""
    estimate = estimate.detach()
    paint = planes[:, :3] - estimate
    paint = paint - paint.mean((2, 3), keepdim=True)
    down, right = gradients(torch.cat([planes[:, :INSIDE], estimate[:, :1]], 1))
    squares, products = down * down + right * right, down * down[:, :1] + right * right[:, :1]
    sizes = torch.cat([squares[:, :1], 9 * (squares[:, 1:2] + squares[:, 2:3]), squares[:, 3:]], 1)
    following = products[:, 1:] / (squares[:, :1] + 3e-4)  # how colour and both shadings follow the brightness
    cues = planes, paint, torch.log(sizes + 5e-5) * 0.35 + 2, torch.tanh(_scaled(following, 4, 8, 1, 1))
    return _packed(_scaled(torch.cat(cues, 1), 0.6, 2, 4, 1, 1, 1, 2, 4, *[1] * 8))


def _share_out(planes: Tensor, estimate: Tensor, outputs: Tensor, pull: float) -> Tensor:
    """A better estimate.

    Each derivative of shading becomes a mixture of the estimate's, the trees', the picture's, and none at all.
    """
    leaning = outputs.new_tensor([1.5, -0.5, -1.5])[:, None, None]
    shares = shares_of(outputs[:, :3] * 2 + leaning, 3)
    gates = torch.cat([shares, torch.sigmoid(outputs[:, 3:4] * 2 - 3), outputs[:, 4:6] * 0.1], 1)
    level, color = estimate.split([1, 2], 1)
    options = torch.cat(
        [planes[:, TREES:INSIDE] - level, planes[:, :1] - level, -level, planes[:, 1:3] - color, -color], 1
    )
    targets = []
    for axis in 0, 1:
        between, steps = torch.add(*ends(gates, axis)) * 0.5, change(options, axis)
        (chosen, tinted, slopes), (offered, colored, plain) = between.split([3, 1, 2], 1), steps.split([3, 2, 2], 1)
        brightness = total(chosen * offered, 3)
        targets.append(torch.cat([brightness, tinted * colored + chosen[:, 2:] * plain + slopes * brightness], 1))
    return estimate + integrate(targets[0], targets[1], pull)


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.mix(tokens).unflatten(2, (3, 4, WIDTHS[4] // 4)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.merge(
            functional.scaled_dot_product_attention(*heads.unbind()).transpose(1, 2).flatten(2)
        )
        return tokens + self.think(tokens)


class _Pooling(nn.Module):
    """Pulls each pixel's reflectance towards that of the pixels, anywhere, that look like the same material."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.describe = nn.Conv2d(width, EMBEDDING + 1, 1)
        self.describe.weight.data *= 0.3
        self.report, self.gate = nn.Conv2d(5, width, 1), _silent(width, 3)

    def forward(self, features: Tensor, paint: Tensor, truth: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The features with what was found, the change of shading, and the mismatch with true reflectance."""
        learned, trust = self.describe(features).contiguous().split([EMBEDDING, 1], 1)
        ones = torch.ones_like(trust).detach()
        place = torch.cat([ones.cumsum(2), ones.cumsum(3)], 1) * (3 * ones[:1].sum().rsqrt())
        looks = torch.cat([learned, _scaled(paint.detach(), 2, 7, 16), place], 1)
        looks = looks - looks.mean((2, 3), keepdim=True).detach()

        def tokens(field: Tensor, stride: int) -> Tensor:
            return field[:, :, stride // 2 :: stride, stride // 2 :: stride].flatten(2).transpose(1, 2)[:, None]

        # With one more channel, a dot product ranks the keys by their distance from the query.
        keys = tokens(looks, self.stride)
        keys = torch.cat([keys, tokens(trust, self.stride) - 0.5 * keys.square().sum(3, keepdim=True)], 3)
        known = paint if truth is None else truth
        values = tokens(torch.cat([paint, paint[:, :1].detach().square(), known], 1), self.stride)
        queries = tokens(torch.cat([looks, ones], 1), 1).contiguous()
        if not torch.jit.is_tracing():  # PyTorch's fused kernel needs values as wide as the keys
            values = functional.pad(values, (0, 9))
        pooled = functional.scaled_dot_product_attention(queries, keys, values, scale=1.0)
        mean, square, matched = pooled[:, 0, :, :7].transpose(1, 2).unflatten(2, paint.shape[2:]).split([3, 1, 3], 1)
        gap = paint - mean
        spread = (square - mean[:, :1].square()).clamp(min=1e-4).sqrt()
        found = torch.cat([gap, gap[:, :1].abs(), spread], 1).detach()
        features = features + self.report(_packed(_scaled(found, 3, 10, 20, 3, 3))).relu()
        return features, gap * torch.sigmoid(self.gate(features).contiguous() * 2 - 1), matched - known


class _Scale(nn.Module):
    def __init__(self, level: int) -> None:
        super().__init__()
        width = WIDTHS[level]
        self.encoded, self.cues = nn.Conv2d(ENCODED[level], width, 1, bias=False), nn.Conv2d(CUES, width, 1)
        self.coarser = nn.Conv2d(WIDTHS[level + 1], width, 1, bias=False)
        layers: list[nn.Module] = [nn.BatchNorm2d(width), nn.ReLU(True)] if level else [nn.ReLU(True)]
        for _ in range(2 if level else 0):
            layers += nn.Conv2d(width, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)
        self.body, self.head = nn.Sequential(*layers), _silent(width, 9)

    def forward(self, coarser: Tensor, encoded: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(double(self.coarser(coarser)).add_(self.encoded(encoded)).add_(self.cues(cues)))
        return features, self.head(features)


class ShadingNetwork(nn.Module):
    """Takes (batch, 5, H, W): a linear picture scaled to about 1, the trees' log shading, and the mask.

    H and W are multiples of 32.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.cues = Encoder(), nn.Conv2d(CUES, WIDTHS[4], 1)
        self.early_cues = _silent(CUES, ENCODED[1])
        self.attention = nn.Sequential(_Attention(WIDTHS[4]), _Attention(WIDTHS[4]), nn.LayerNorm(WIDTHS[4]))
        self.head = _silent(WIDTHS[4], 3)
        self.scales = nn.ModuleList(_Scale(level) for level in range(4))
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 0.02  # batches are small, and mix very different scenes
        self.poolings = nn.ModuleList([_Pooling(WIDTHS[1], 3), _Pooling(WIDTHS[2], 2)])

    def forward(self, inputs: Tensor, true_paint: list[Tensor] | None = None) -> Prediction:
        """`true_paint` is true log reflectance at the sizes of the estimates."""
        picture, trees, inside = inputs.split([3, 1, 1], 1)
        logs = on_color_axes(torch.log(picture + FLOOR) + 1.5)
        trees = trees - trees.mean((2, 3), keepdim=True)
        full = torch.cat([logs, trees, inside - 1], 1)
        shown = picture.clamp(0, 1.4).sqrt() * 4.2 - 2  # about as ImageNet's pictures are scaled
        planes = [halve(full)]
        for _ in range(4):
            planes.append(halve(planes[-1]))

        encoded = self.encoder(_packed(shown), self.early_cues(_cues(planes[1], _from_trees(planes[1]))))
        estimate = _from_trees(planes[4])
        features = encoded[4] + self.cues(_cues(planes[4], estimate))
        features = self.attention(features.flatten(2).transpose(1, 2)).transpose(1, 2).view_as(features)
        estimates, mismatch = (
            [estimate + _scaled(self.head(features).contiguous(), 0.3, 0.1, 0.03)],
            inputs.new_zeros(()),
        )
        for level in 3, 2, 1, 0:
            estimate = double(estimates[0])
            features, outputs = self.scales[level](features, encoded[level], _cues(planes[level], estimate))
            outputs, offsets = outputs.contiguous().split([6, 3], 1)
            estimate = _share_out(planes[level], estimate, outputs, 0.015)
            if level:
                estimate = estimate + _scaled(offsets, 0.15, 0.05, 0.02)
            if level in (1, 2):
                truth = None if true_paint is None else true_paint[level]
                features, shift, error = self.poolings[level - 1](features, planes[level][:, :3] - estimate, truth)
                estimate = estimate + shift
                mismatch = mismatch + (error.abs() * (planes[level][:, INSIDE:] + 1)).mean()
            estimates.insert(0, estimate)

        # The picture's own size has no features: the last scale chooses for it between the trees and the picture.
        smooth = double(estimate[:, :1])
        shares = double(shares_of(offsets[:, :2] * 2, 2) * 0.5)
        options = torch.cat([trees, logs[:, :1]], 1) - smooth
        targets = [total(torch.add(*ends(shares, axis)) * change(options, axis), 2) for axis in (0, 1)]
        brightness = smooth + integrate(targets[0], targets[1], 0.04)
        return Prediction(brightness, estimates, offsets[:, 2:] * 2, mismatch)
