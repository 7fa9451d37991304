"""Times networks and inverses on a GPU, beside PyTorch.

    python -m bench.gpu [--peers eager,graphs,compiled] [NAME...]

Networks go from host input to host output, with TF32. Matrices are float64, on the GPU.
"""

import argparse
import ctypes as c
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

from bench import gpu_models
from tools import abi

Call = Callable[[], Any]
BUILD = abi.ROOT / "build/lib"
# Of the root of the mean square. Both sides round to TF32 in every layer.
NETWORK_TOLERANCE = 0.05


def images(batch: int) -> torch.Tensor:
    return torch.randn(batch, 224, 224, 3)


NETWORKS: dict[str, Callable[[], tuple[torch.nn.Module, torch.Tensor]]] = {
    "resnet50": lambda: (gpu_models.vision("resnet50"), images(1)),
    "mobilenet_v2": lambda: (gpu_models.vision("mobilenet_v2"), images(1)),
    "encoder": lambda: (gpu_models.encoder(), torch.randint(30522, (1, 128), dtype=torch.int32)),
    "lstm": lambda: (gpu_models.Recurrent(), torch.randn(1, 100, 32)),
    "resnet50_b64": lambda: (gpu_models.vision("resnet50"), images(64)),
}
# The batch, the size, and whether it is positive definite.
INVERSES = {
    "getri_6": (100_000, 6, False),
    "potri_6": (100_000, 6, True),
    "getri_32": (4096, 32, False),
    "getri_8192": (1, 8192, False),
    "potri_8192": (1, 8192, True),
}


def microseconds(call: Call) -> float:
    """The median of single calls, each of which waits for the GPU."""
    for _ in range(3):
        call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def distance(got: torch.Tensor, expected: torch.Tensor) -> float:
    return float((got - expected).norm() / expected.norm())


def peer_call(peer: str, model: torch.nn.Module, x: torch.Tensor) -> Call:
    on_gpu = x.cuda()
    function = torch.compile(model, dynamic=False) if peer == "compiled" else model

    def forward() -> torch.Tensor:
        return function(on_gpu.permute(0, 3, 1, 2) if x.ndim == 4 else on_gpu)

    if peer == "eager":
        return lambda: (on_gpu.copy_(x), forward())[1].cpu()
    for _ in range(3):
        forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = forward()
    return lambda: (on_gpu.copy_(x), graph.replay(), y)[2].cpu()


def network_calls(name: str, peers: Sequence[str]) -> dict[str, Call]:
    model, x = NETWORKS[name]()
    model = model.cuda().eval()
    session = abi.Session(abi.Library(BUILD / "librunnel.so"), b"")
    graph = gpu_models.Graph(session)
    feeds = {graph.add("Placeholder", dtype=x.numpy().dtype): x.numpy()}
    y = graph.apply(model, next(iter(feeds)))
    error = distance(torch.from_numpy(session.run([y], feeds)[0]), peer_call("eager", model, x)())
    assert error < NETWORK_TOLERANCE, f"{name} is off by {error}"
    return {"Runnel": session.bind(y, feeds)} | {peer: peer_call(peer, model, x) for peer in peers}


class Borrowed:
    """Lets PyTorch see float64 elements at an address of the GPU."""

    def __init__(self, address: int, shape: Sequence[int]) -> None:
        self.__cuda_array_interface__ = {
            "data": (address, False),
            "shape": tuple(shape),
            "typestr": "<f8",
            "version": 2,
        }


def inverse_calls(name: str, with_peers: bool) -> dict[str, Call]:
    batch, n, positive = INVERSES[name]
    a = torch.randn(batch, n, n, dtype=torch.float64, device="cuda")
    identity = torch.eye(n, dtype=a.dtype, device="cuda")
    if positive:
        a = (a @ a.mT / n + identity).contiguous()
    torch.cuda.synchronize()
    invert = c.CDLL(str(BUILD / "libgpu_calls.so")).InvertOnGpu
    invert.restype, invert.argtypes = c.c_void_p, [c.c_void_p, c.c_int64, c.c_int64, c.c_bool]
    address = invert(a.data_ptr(), batch, n, positive)
    assert address, f"{name} failed"
    error = distance(
        a @ torch.as_tensor(Borrowed(address, a.shape), device="cuda"), identity.expand_as(a)
    )
    assert error < 1e-7, f"{name} is off by {error}"
    calls: dict[str, Call] = {"Runnel": lambda: invert(a.data_ptr(), batch, n, positive)}

    def by(library: str, work: Call) -> Call:
        return lambda: (
            torch.backends.cuda.preferred_linalg_library(library),
            work(),
            torch.cuda.synchronize(),
        )

    # For potri the peers start from the factor, and Runnel from the matrix. It factors a large one
    # by cuSOLVER too, so that part is timed alone.
    factor = torch.linalg.cholesky(a) if positive else None
    for library in ("cusolver", "magma") if with_peers else ():
        if library == "cusolver" and positive and batch > 1:
            continue  # It takes the matrices one by one.
        calls[library] = by(
            library, lambda: torch.cholesky_inverse(factor) if positive else torch.linalg.inv_ex(a)
        )
    if positive and with_peers and batch == 1:
        calls["factoring"] = by("cusolver", lambda: torch.linalg.cholesky_ex(a))
    return calls


def calls_of(name: str, peers: Sequence[str]) -> dict[str, Call]:
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = True
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)
    return network_calls(name, peers) if name in NETWORKS else inverse_calls(name, bool(peers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*NETWORKS, *INVERSES])
    parser.add_argument("--peers", default="eager,graphs,compiled")
    arguments = parser.parse_args()
    print(f"Microseconds on {torch.cuda.get_device_name()}, beside PyTorch {torch.__version__}")
    for name in arguments.names:
        calls = calls_of(name, [peer for peer in arguments.peers.split(",") if peer])
        print(
            f"{name:14}",
            *(f"{key} {microseconds(call):,.0f}" for key, call in calls.items()),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
