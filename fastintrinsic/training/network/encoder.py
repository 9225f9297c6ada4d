"""The first four stages of MobileNetV4-Conv-Small (Qin et al., 2024), with the names of timm's ImageNet weights."""

from collections import OrderedDict
from typing import Self

from torch import Tensor, nn

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
WIDTHS = 32, 32, 64, 96, 128  # at a half of the picture's size, a quarter, and so on


def _convolution(
    inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, relu: bool = True, norm: str = "bn"
) -> nn.Module:
    layers = {
        "conv": nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False),
        norm: nn.BatchNorm2d(outputs),
        "relu": nn.ReLU(True) if relu else nn.Identity(),
    }
    return nn.Sequential(OrderedDict(layers))


class _Bottleneck(nn.Module):
    """Depthwise convolutions of the sizes `start` and `middle`, where those are not 0, about an expansion."""

    def __init__(self, inputs: int, wide: int, outputs: int, start: int, middle: int) -> None:
        super().__init__()
        self.residual = inputs == outputs
        self.dw_start = _convolution(inputs, inputs, start, 1, inputs, False) if start else nn.Identity()
        self.pw_exp = _convolution(inputs, wide)
        self.dw_mid = _convolution(wide, wide, middle, 1 if self.residual else 2, wide) if middle else nn.Identity()
        self.pw_proj = _convolution(wide, outputs, relu=False)

    def forward(self, features: Tensor) -> Tensor:
        change = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(features))))
        return features + change if self.residual else change


class Encoder(nn.Module):
    """The layers at a half and a quarter of the picture's size stay as ImageNet left them, which saves much time."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, 32, 3, 2, 1, bias=False), nn.BatchNorm2d(32)
        third = (64, 192, 96, 5, 5), *[(96, 192, 96, 0, 3)] * 4, (96, 384, 96, 3, 0)
        fourth = (96, 576, 128, 3, 3), (128, 512, 128, 5, 5), (128, 512, 128, 0, 5)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(_convolution(32, 32, 3, 2, norm="bn1"), _convolution(32, 32, norm="bn1")),
                nn.Sequential(_convolution(32, 96, 3, 2, norm="bn1"), _convolution(96, 64, norm="bn1")),
                *(nn.Sequential(*(_Bottleneck(*block) for block in stage)) for stage in (third, fourth)),
            ]
        )
        for fixed in self.conv_stem, self.bn1, self.blocks[0]:
            fixed.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.bn1.eval()
        self.blocks[0].eval()
        return self

    def load_pretrained(self) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, picture: Tensor, extra: Tensor) -> list[Tensor]:
        """`extra` joins the features at a quarter of the picture's size."""
        features = [self.bn1(self.conv_stem(picture)).relu_()]
        features.append(self.blocks[0](features[0]))
        for stage in self.blocks[1:]:
            features.append(stage(features[-1] if len(features) > 2 else features[-1] + extra))
        return features
