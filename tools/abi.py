"""Drives any library that has TensorFlow's C ABI. The tests and the benchmark share it."""

import ctypes as c
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from tools.prototypes import ROOT, Output, prototypes

__all__ = ["DTYPES", "ROOT", "Library", "Output", "Session", "StatusError", "tensorflow_library"]

DTYPES: dict[int, Any] = {
    1: np.float32, 2: np.float64, 3: np.int32, 4: np.uint8, 5: np.int16, 6: np.int8, 7: np.object_,
    8: np.complex64, 9: np.int64, 10: np.bool_, 17: np.uint16, 18: np.complex128, 19: np.float16,
    14: ml_dtypes.bfloat16, 22: np.uint32, 23: np.uint64,
}  # fmt: skip
STRING_BYTES = 24


class StatusError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Library:
    """`library.NewGraph()` calls TF_NewGraph. Other prefixes are written out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.dll = c.CDLL(str(path))

    def __getattr__(self, name: str) -> Any:
        symbol = name if "_" in name else f"TF_{name}"
        function = getattr(self.dll, symbol)
        function.restype, function.argtypes = prototypes()[symbol]
        setattr(self, name, function)
        return function

    def checked(self, name: str, *arguments: Any, after: Sequence[Any] = ()) -> Any:
        """Calls a function with a status between the arguments, and raises if that is an error."""
        status = self.NewStatus()
        try:
            result = getattr(self, name)(*arguments, status, *after)
            if code := self.GetCode(status):
                raise StatusError(code, self.Message(status).decode(errors="replace"))
            return result
        finally:
            self.DeleteStatus(status)

    def take_bytes(self, buffer: Any) -> bytes:
        data = c.string_at(buffer.contents.data, buffer.contents.length)
        self.DeleteBuffer(buffer)
        return data

    def ops(self) -> Any:
        """The registered OpDefs. Only this needs TensorFlow's Python."""
        from tensorflow.core.framework import op_def_pb2

        return op_def_pb2.OpList.FromString(self.take_bytes(self.GetAllOpList())).op

    def new_tensor(self, value: Any) -> int:
        array = np.asarray(value, order="C")
        code = next(code for code, dtype in DTYPES.items() if dtype == array.dtype)
        size = array.size * STRING_BYTES if array.dtype == object else array.nbytes
        tensor = self.AllocateTensor(code, (c.c_int64 * array.ndim)(*array.shape), array.ndim, size)
        data = self.TensorData(tensor)
        if array.dtype != object:
            c.memmove(data, array.ctypes.data, size)
        for i, text in enumerate(array.flat if array.dtype == object else ()):
            self.StringInit(data + i * STRING_BYTES)
            self.StringCopy(data + i * STRING_BYTES, text, len(text))
        return int(tensor)

    def take_array(self, tensor: int) -> np.ndarray:
        shape = [self.Dim(tensor, axis) for axis in range(self.NumDims(tensor))]
        array = np.empty(shape, DTYPES[self.TensorType(tensor)])
        data = self.TensorData(tensor)
        if array.dtype != object:
            c.memmove(array.ctypes.data, data, array.nbytes)
        for i in range(array.size if array.dtype == object else 0):
            text = data + i * STRING_BYTES
            array.flat[i] = c.string_at(self.StringGetDataPointer(text), self.StringGetSize(text))
        self.DeleteTensor(tensor)
        return array


class Session:
    """A session over a serialized GraphDef, or over the SavedModel in a folder."""

    def __init__(
        self,
        library: Library,
        model: bytes | Path,
        config: bytes = b"",
        tags: Sequence[str] = ("serve",),
        target: str = "",
    ) -> None:
        self.library = library
        self.handle = None
        self.graph = library.NewGraph()
        options = library.NewSessionOptions()
        try:
            library.checked("SetConfig", options, config, len(config))
            library.SetTarget(options, target.encode())
            if isinstance(model, Path):
                names = (c.c_char_p * len(tags))(*(tag.encode() for tag in tags))
                self.handle = library.checked(
                    "LoadSessionFromSavedModel",
                    options,
                    None,
                    bytes(model),
                    names,
                    len(tags),
                    self.graph,
                    None,
                )
            else:
                self.extend(model)
                self.handle = library.checked("NewSession", self.graph, options)
        finally:
            library.DeleteSessionOptions(options)

    def __del__(self) -> None:
        if self.handle:
            self.library.checked("DeleteSession", self.handle)
        self.library.DeleteGraph(self.graph)

    def extend(self, graph_def: bytes, prefix: str = "") -> None:
        buffer = self.library.NewBufferFromString(graph_def, len(graph_def))
        options = self.library.NewImportGraphDefOptions()
        self.library.ImportGraphDefOptionsSetPrefix(options, prefix.encode())
        try:
            self.library.checked("GraphImportGraphDef", self.graph, buffer, options)
        finally:
            self.library.DeleteImportGraphDefOptions(options)
            self.library.DeleteBuffer(buffer)

    def output(self, name: str) -> Output:
        node, _, index = name.partition(":")
        return Output(self.library.GraphOperationByName(self.graph, node.encode()), int(index or 0))

    def _arguments(
        self, fetches: Sequence[str], feeds: Mapping[str, Any], targets: Sequence[str]
    ) -> tuple[Any, ...]:
        return (
            self.handle, None,
            (Output * len(feeds))(*map(self.output, feeds)),
            (c.c_void_p * len(feeds))(*map(self.library.new_tensor, feeds.values())), len(feeds),
            (Output * len(fetches))(*map(self.output, fetches)),
            (c.c_void_p * len(fetches))(), len(fetches),
            (c.c_void_p * len(targets))(*(self.output(name).oper for name in targets)),
            len(targets),
            None,
        )  # fmt: skip

    def run(
        self,
        fetches: Sequence[str],
        feeds: Mapping[str, Any] | None = None,
        targets: Sequence[str] = (),
    ) -> list[np.ndarray]:
        arguments = self._arguments(fetches, feeds or {}, targets)
        try:
            self.library.checked("SessionRun", *arguments)
        finally:
            for tensor in arguments[3]:
                self.library.DeleteTensor(tensor)
        return [self.library.take_array(tensor) for tensor in arguments[6]]

    def bind(self, fetch: str, feeds: Mapping[str, Any]) -> Callable[[], None]:
        """A call with everything converted beforehand, for timing. It drops the result."""
        arguments = (*self._arguments([fetch], feeds, []), self.library.NewStatus())
        run, delete, results = self.library.SessionRun, self.library.DeleteTensor, arguments[6]

        def call() -> None:
            run(*arguments)
            if not results[0]:
                raise StatusError(self.library.GetCode(arguments[-1]), "the run failed")
            delete(results[0])

        return call

    @contextmanager
    def bound(
        self, fetches: Sequence[str], feeds: Mapping[str, Any]
    ) -> Iterator[Callable[[], None]]:
        """Like bind(), for several fetches. The feeds are freed at the end."""
        status = self.library.NewStatus()
        arguments = (*self._arguments(fetches, feeds, []), status)
        run, delete, results = self.library.SessionRun, self.library.DeleteTensor, arguments[6]

        def call() -> None:
            run(*arguments)
            if not results[0]:
                raise StatusError(self.library.GetCode(status), "the run failed")
            for tensor in results[:]:
                delete(tensor)

        try:
            yield call
        finally:
            for tensor in arguments[3]:
                delete(tensor)
            self.library.DeleteStatus(status)


def tensorflow_library() -> Path:
    """The library in TensorFlow's wheel that has the C ABI. Finding it does not load it."""
    from importlib.metadata import distribution

    return Path(str(distribution("tensorflow-cpu").locate_file("tensorflow/libtensorflow_cc.so.2")))
