"""Runs any part of a graph, by the names of its tensors."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, overload

from numpy.typing import ArrayLike, NDArray

from runnel import _native

Array: TypeAlias = NDArray[Any]
Feeds: TypeAlias = Mapping[str, ArrayLike] | None
Names: TypeAlias = str | Sequence[str]


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Session:
    """A graph and its variables. Any number of threads may run it at once."""

    def __init__(
        self,
        graph: str | os.PathLike[str] | bytes,
        *,
        tags: Names = (),
        threads: int = 0,
        timeout: float | None = None,
    ) -> None:
        """Opens the path of a GraphDef or a SavedModel, or a serialized GraphDef.

        The options are those of `runnel.load`.
        """
        if threads < 0:
            raise ValueError(f"expected threads to be 0 or more, got {threads}")
        if timeout is not None and not 0 < timeout < math.inf:
            raise ValueError(f"expected timeout to be None or a positive time, got {timeout}")
        source, is_path = os.fsencode(graph), not isinstance(graph, bytes)
        if is_path and b"\0" in source:
            raise ValueError(f"the path {graph!r} has a null character")
        milliseconds = math.ceil((timeout or 0) * 1000)
        self._handle = _native.Session(source, is_path, _listed(tags), threads, milliseconds)

    @overload
    def run(  # type: ignore[overload-overlap]  # A str is also a sequence of them.
        self, fetches: str, feed_dict: Feeds = None, *, targets: Names = ()
    ) -> Array: ...
    @overload
    def run(
        self, fetches: Mapping[str, str], feed_dict: Feeds = None, *, targets: Names = ()
    ) -> dict[str, Array]: ...
    @overload
    def run(
        self, fetches: Sequence[str] = (), feed_dict: Feeds = None, *, targets: Names = ()
    ) -> list[Array]: ...
    def run(
        self,
        fetches: Names | Mapping[str, str] = (),
        feed_dict: Feeds = None,
        *,
        targets: Names = (),
    ) -> Array | list[Array] | dict[str, Array]:
        """Computes a tensor, a list of them or a dict of them, and returns arrays in that form.

        A tensor is named "node:1", or "node" for the first output. `targets` are nodes to run for
        their effects.
        """
        feeds, nodes = dict(feed_dict or ()), _listed(targets)
        if isinstance(fetches, str):
            return self._handle.run([fetches], feeds, nodes)[0]
        if isinstance(fetches, Mapping):
            arrays = self._handle.run(list(fetches.values()), feeds, nodes)
            return dict(zip(fetches, arrays, strict=True))
        return self._handle.run(fetches, feeds, nodes)

    def close(self) -> None:
        """Frees the graph and the variables now. Runs in progress and later ones are cancelled."""
        self._handle.close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
