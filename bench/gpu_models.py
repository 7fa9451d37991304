"""The networks that gpu.py times, in PyTorch and with the same weights as TensorFlow graphs."""

import ctypes as c
import math
from typing import Any

import numpy as np
import torch
import torchvision
from torch import nn

from tools import abi


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.head = nn.LSTM(32, 128, batch_first=True), nn.Linear(128, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(x)[0][:, -1])


def encoder() -> nn.Module:
    layers = [
        nn.TransformerEncoderLayer(384, 12, 1536, 0, "gelu", batch_first=True) for _ in range(6)
    ]
    return nn.Sequential(nn.Embedding(30522, 384), *layers)


def vision(name: str) -> nn.Module:
    """Untrained batch norm would let activations die out, and then any answer would look right."""
    model = getattr(torchvision.models, name)()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1
        # As in a trained network, a residual branch adds little, so errors do not multiply.
        if isinstance(module, torchvision.models.resnet.Bottleneck):
            nn.init.constant_(module.bn3.weight, 0.2)
    with torch.no_grad():
        model.cuda()(torch.randn(8, 3, 224, 224).cuda())
    return model.to(memory_format=torch.channels_last)


def array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


class Graph:
    """Writes a module's ops into a session's graph. Images are channels last."""

    def __init__(self, session: abi.Session) -> None:
        self.session, self.library, self.count = session, session.library, 0

    def add(self, op: str, *inputs: Any, **attrs: Any) -> str:
        """An input is a tensor's name, or else a value."""
        library = self.library
        ports = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.count += 1
        node = library.NewOperation(self.session.graph, op.encode(), b"n%d" % self.count)
        for port in ports:
            library.AddInput(node, self.session.output(port))
        for key, value in attrs.items():
            name = key.encode()
            if isinstance(value, np.ndarray):
                tensor = library.new_tensor(value)
                library.checked("SetAttrTensor", node, name, tensor)
                library.DeleteTensor(tensor)
            elif isinstance(value, np.dtype):
                library.SetAttrType(
                    node, name, next(k for k, t in abi.DTYPES.items() if t == value)
                )
            elif isinstance(value, list):
                library.SetAttrIntList(node, name, (c.c_int64 * len(value))(*value), len(value))
            elif isinstance(value, str):
                library.SetAttrString(node, name, value.encode(), len(value))
            else:
                setters = {bool: "SetAttrBool", int: "SetAttrInt", float: "SetAttrFloat"}
                getattr(library, setters[type(value)])(node, name, value)
        library.checked("FinishOperation", node)
        return f"n{self.count}"

    def constant(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            value = array(value)
        value = np.asarray(value, np.float32 if np.asarray(value).dtype.kind == "f" else np.int32)
        return self.add("Const", value=value, dtype=value.dtype)

    def dense(self, x: str, weight: torch.Tensor, bias: torch.Tensor) -> str:
        return self.add("AddV2", self.add("BatchMatMulV2", x, weight.T), bias)

    def padded(self, x: str, pad: int) -> str:
        return self.add("Pad", x, [[0, 0], [pad, pad], [pad, pad], [0, 0]]) if pad else x

    def attention(self, m: nn.MultiheadAttention, x: str) -> str:
        def heads(weight: torch.Tensor, bias: torch.Tensor) -> str:
            split = self.add(
                "Reshape", self.dense(x, weight, bias), [1, -1, m.num_heads, m.head_dim]
            )
            return self.add("Transpose", split, [0, 2, 1, 3])

        q, k, v = map(heads, m.in_proj_weight.chunk(3), m.in_proj_bias.chunk(3))
        scores = self.add("Mul", self.add("BatchMatMulV2", q, k, adj_y=True), m.head_dim**-0.5)
        mixed = self.add(
            "Transpose", self.add("BatchMatMulV2", self.add("Softmax", scores), v), [0, 2, 1, 3]
        )
        return self.apply(m.out_proj, self.add("Reshape", mixed, [1, -1, m.embed_dim]))

    def lstm(self, m: nn.LSTM, x: str, steps: int) -> str:
        add = self.add
        kernel, recurrent = self.constant(m.weight_ih_l0.T), self.constant(m.weight_hh_l0.T)
        bias, each = self.constant(m.bias_ih_l0 + m.bias_hh_l0), add("Unpack", x, num=steps, axis=1)
        h = cell = self.constant(np.zeros((1, m.hidden_size)))
        for step in range(steps):
            z = add("AddV2", add("MatMul", f"{each}:{step}", kernel), add("MatMul", h, recurrent))
            gates = add("Split", 1, add("BiasAdd", z, bias), num_split=4)
            i, f, o = (add("Sigmoid", f"{gates}:{k}") for k in (0, 1, 3))
            cell = add("AddV2", add("Mul", f, cell), add("Mul", i, add("Tanh", f"{gates}:2")))
            h = add("Mul", o, add("Tanh", cell))
        return h

    def chain(self, x: str, *modules: nn.Module) -> str:
        for module in modules:
            x = self.apply(module, x)
        return x

    def apply(self, m: Any, x: str) -> str:
        add, chain = self.add, self.chain
        match type(m).__name__:
            case "Conv2d":
                op, order = (
                    ("DepthwiseConv2dNative", (2, 3, 0, 1))
                    if m.groups > 1
                    else ("Conv2D", (2, 3, 1, 0))
                )
                return add(
                    op,
                    self.padded(x, m.padding[0]),
                    m.weight.permute(order),
                    strides=[1, *m.stride, 1],
                    padding="VALID",
                )
            case "BatchNorm2d":
                return add(
                    "FusedBatchNormV3",
                    x,
                    m.weight,
                    m.bias,
                    m.running_mean,
                    m.running_var,
                    epsilon=m.eps,
                    is_training=False,
                )
            case "ReLU" | "ReLU6":
                return add(type(m).__name__.replace("LU", "lu"), x)
            case "MaxPool2d":
                return add(
                    "MaxPool",
                    self.padded(x, 1),
                    ksize=[1, 3, 3, 1],
                    strides=[1, 2, 2, 1],
                    padding="VALID",
                )
            case "Linear" | "NonDynamicallyQuantizableLinear":
                return self.dense(x, m.weight, m.bias)
            case "Bottleneck":
                branch = chain(x, m.conv1, m.bn1, m.relu, m.conv2, m.bn2, m.relu, m.conv3, m.bn3)
                return add("Relu", add("AddV2", branch, chain(x, *(m.downsample or ()))))
            case "InvertedResidual":
                return add("AddV2", x, chain(x, m.conv)) if m.use_res_connect else chain(x, m.conv)
            case "ResNet":
                x = chain(
                    x, m.conv1, m.bn1, m.relu, m.maxpool, m.layer1, m.layer2, m.layer3, m.layer4
                )
                return chain(add("Mean", x, [1, 2]), m.fc)
            case "MobileNetV2":
                return chain(add("Mean", chain(x, m.features), [1, 2]), m.classifier[1])
            case "Embedding":
                return add("GatherV2", m.weight, x, 0)
            case "LayerNorm":
                mean = add("Mean", x, [-1], keep_dims=True)
                variance = add("Mean", add("SquaredDifference", x, mean), [-1], keep_dims=True)
                scale = add("Mul", add("Rsqrt", add("AddV2", variance, m.eps)), m.weight)
                return add(
                    "AddV2", add("Mul", x, scale), add("Sub", m.bias, add("Mul", mean, scale))
                )
            case "TransformerEncoderLayer":
                x = chain(add("AddV2", x, self.attention(m.self_attn, x)), m.norm1)
                h = chain(x, m.linear1)
                gelu = add("Mul", add("Mul", h, 0.5), add("Erfc", add("Mul", h, -1 / math.sqrt(2))))
                return chain(add("AddV2", x, chain(gelu, m.linear2)), m.norm2)
            case "Recurrent":
                return chain(self.lstm(m.lstm, x, 100), m.head)
        return chain(x, *m)
