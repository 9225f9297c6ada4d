"""How wrong a prediction is. Shading is known only up to one factor for each channel, so that is not counted."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from fastintrinsic.training.network.fields import change, ends, gradients, halve
from fastintrinsic.training.network.layers import FLOOR, ShadingNetwork, on_color_axes

AXIS_WEIGHTS = 1.0, 1.4, 2.0  # brightness, warmth, green
SAME_PAINT, OTHER_PAINT = 0.12, 0.6  # differences of log reflectance, summed over the axes


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    """For each picture and plane."""
    return (values * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1e-3)


def _level_error(error: Tensor, weights: Tensor) -> Tensor:
    return _mean((error - _mean(error, weights)).abs(), weights).sum((1, 2, 3))


def _step_error(
    error: Tensor, weights: Tensor, lag: int, cost: Callable[[Tensor, int], Tensor] | None = None
) -> Tensor:
    """The error in changes over `lag` pixels. `cost` takes its size and its axis."""
    total = error.new_zeros(())
    for axis in 0, 1:
        size = change(error, axis, lag).abs()
        total = total + _mean(cost(size, axis) if cost else size, torch.minimum(*ends(weights, axis, lag))).sum(
            (1, 2, 3)
        )
    return total


def _past_knee(size: Tensor, knee: float) -> Tensor:
    """It grows slowly past the knee, which rewards being exactly right."""
    return torch.log1p(size / knee) * knee


def _noticed_error(error: Tensor, paint: Tensor, weights: Tensor, lag: int) -> Tensor:
    """The step error where people notice it: a blotch within one paint, or lost contrast between two that differ."""

    def cost(size: Tensor, axis: int) -> Tensor:
        contrast = change(paint, axis, lag).abs().sum(1, keepdim=True)
        return _past_knee(size, 0.07) * (contrast < SAME_PAINT) + 0.3 * size * (contrast > OTHER_PAINT)

    return _step_error(error, weights, lag, cost)


def _known_pyramid(planes: Tensor, weight: Tensor, levels: int) -> list[Tensor]:
    """The planes and then their weight, at a half of the size, a quarter, and so on. Masked pixels add nothing."""
    sums, pyramid = torch.cat([planes * weight, weight], 1), []
    for _ in range(levels):
        sums = halve(sums)
        pyramid.append(torch.cat([sums[:, :-1] / (sums[:, -1:] + 1e-6), sums[:, -1:]], 1))
    return pyramid


def loss(network: ShadingNetwork, batch: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the mean error of log shading, of (batch, 9, H, W): inputs, true log shading and weights."""
    inputs, truth, weight = batch.split([5, 3, 1], 1)
    truth, logs = on_color_axes(truth.contiguous()), on_color_axes(torch.log(inputs[:, :3] + FLOOR))
    pyramid = _known_pyramid(torch.cat([truth, logs - truth], 1), weight, 3)
    prediction = network(inputs, [planes[:, 3:6] for planes in pyramid])

    axes = batch.new_tensor(AXIS_WEIGHTS)[:, None, None]
    half, weights = (prediction.estimates[0] - pyramid[0][:, :3]) * axes, [planes[:, 6:] for planes in pyramid]
    quarter = _known_pyramid(half, weights[0], 1)[0][:, :3]
    eighth = (prediction.estimates[2] - pyramid[2][:, :3]) * axes
    fine = prediction.brightness - truth[:, :1]
    level = _level_error(fine, weight)
    total = level + _level_error(half[:, 1:], weights[0]) + 0.2 * _level_error(eighth, weights[2])
    total = total + 1.2 * _step_error(fine, weight, 1) + 0.8 * _step_error(half, weights[0], 1)
    total = total + 0.8 * sum(_step_error(quarter, weights[1], lag, lambda e, _: _past_knee(e, 0.2)) for lag in (2, 6))
    total = total + sum(_noticed_error(quarter, pyramid[1][:, 3:6], weights[1], lag) for lag in (3, 9))

    # The share of the finest detail that is shading, by least squares in each 2x2 block.
    down, right = gradients(torch.cat([logs[:, :1], truth[:, :1]], 1))
    interior = functional.max_pool2d((weight == 0).float(), 3, 1, 1) == 0
    energy, shared = halve((down * down[:, :1] + right * right[:, :1]) * interior).split(1, 1)
    share = (shared / (energy + 1e-6)).clamp(0, 1)
    surprise = functional.binary_cross_entropy_with_logits(prediction.odds, share, reduction="none")
    odds = _mean(surprise, (energy.sqrt().clamp(max=0.3) + 0.003) * weights[0]).mean()
    # The root makes a small error on an easy picture, such as a page, count beside a large one in a dark room.
    return 2 * (0.7 * (total + 0.1)).sqrt().mean() + 0.08 * odds + 0.4 * prediction.mismatch, level.mean().detach()
