"""Write a trained network as an ONNX file with 8-bit convolutions, which OpenCV runs twice as fast."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

CLIPPED_SHARE = 2e-6  # of the activations; clipping the few largest makes the steps finer for the rest


class Value(NamedTuple):
    """A tensor of the graph, and what it holds for the calibration pictures."""

    name: str
    samples: Tensor
    steps: tuple[str, str] | None = None  # the names of its scale and zero point; None while it is float
    scale: float = 1.0


class Graph:
    """Builds an ONNX graph layer by layer. Calibration pictures set each 8-bit tensor's range."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def blocks(self, x: Value, layers: Iterable[nn.Module]) -> Value:
        """Apply each convolution among `layers` with its batch normalisation and ReLU."""
        flat = [layer for layer in layers if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
        for conv, norm in zip(flat[::2], flat[1::2], strict=True):
            assert isinstance(conv, nn.Conv2d)
            assert isinstance(norm, nn.BatchNorm2d)
            x = self._quantised_conv(self._quantised(x), fuse_conv_bn_eval(conv, norm))
        return x

    def float_conv(self, x: Value, conv: nn.Conv2d) -> Value:
        weights = [self._constant(parameter.numpy()) for parameter in conv.parameters()]
        return Value(self._node("Conv", self._float(x), *weights, **_geometry(conv)), conv(x.samples))

    def upsample_and_add(self, x: Value, skip: Value) -> Value:
        zoom = self._constant(np.array((1, 1, 2, 2), np.float32))
        nearest = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
        larger = self._node("Resize", self._float(x), "", zoom, **nearest)
        samples = nn.functional.interpolate(x.samples, scale_factor=2.0) + skip.samples
        return Value(self._node("Add", larger, self._float(skip)), samples)

    def save(self, first: Value, last: Value, path: Path) -> None:
        ends = (
            [
                helper.make_tensor_value_info(
                    x.name, onnx.TensorProto.FLOAT, [1, x.samples.shape[1], None, None]
                )
            ]
            for x in (first, last)
        )
        inputs, outputs = ends
        graph = helper.make_graph(self.nodes, "unet", inputs, outputs, self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)]), path)

    def _quantised_conv(self, x: Value, conv: nn.Conv2d) -> Value:
        """The output's range starts at 0, so its clipping is the ReLU."""
        assert x.steps
        assert conv.bias is not None
        samples = conv(x.samples).relu()
        steps, scale = self._range(samples)
        weights = conv.weight.numpy()
        scales = np.abs(weights).max(axis=(1, 2, 3)) / 127
        constants = (
            np.rint(weights / scales[:, None, None, None]).astype(np.int8),
            scales,
            np.zeros(len(scales), np.int8),
        )
        bias = self._constant(np.rint(conv.bias.numpy() / scales / x.scale).astype(np.int32))
        inputs = x.name, *x.steps, *map(self._constant, constants), *steps, bias
        return Value(self._node("QLinearConv", *inputs, **_geometry(conv)), samples, steps, scale)

    def _quantised(self, x: Value) -> Value:
        if x.steps:
            return x
        steps, scale = self._range(x.samples)
        return Value(self._node("QuantizeLinear", x.name, *steps), x.samples, steps, scale)

    def _float(self, x: Value) -> str:
        return self._node("DequantizeLinear", x.name, *x.steps) if x.steps else x.name

    def _range(self, samples: Tensor) -> tuple[tuple[str, str], float]:
        low, high = np.quantile(samples.numpy(), (CLIPPED_SHARE, 1 - CLIPPED_SHARE)).tolist()
        scale = (high - low) / 255
        return (self._constant(np.float32(scale)), self._constant(np.uint8(round(-low / scale)))), scale

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [output := f"t{len(self.nodes)}"], **attributes))
        return output


def _geometry(conv: nn.Conv2d) -> dict[str, Any]:
    return {"kernel_shape": conv.kernel_size, "strides": conv.stride, "pads": 2 * tuple(conv.padding)}
