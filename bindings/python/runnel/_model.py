"""SavedModels, called through their signatures."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from numpy.typing import ArrayLike

from runnel import _native
from runnel._session import Array, Names, Session
from runnel.errors import NotFoundError


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output of a signature."""

    dtype: str
    """TensorFlow's name for it, such as "float32" or "string"."""
    shape: tuple[int | None, ...] | None
    """None stands for a dimension, or a rank, that may be any."""
    tensor: str
    """Its name for `Session.run`. Empty for a sparse or composite tensor."""


def _specs(endpoints: Iterable["_native._Endpoint"]) -> dict[str, TensorSpec]:
    return {
        name: TensorSpec(
            dtype, None if dims is None else tuple(None if d < 0 else d for d in dims), tensor
        )
        for name, tensor, dtype, dims in endpoints
    }


def _describe(specs: Mapping[str, TensorSpec]) -> str:
    return ", ".join(f"{name}: {spec.dtype} {spec.shape}" for name, spec in specs.items())


class Signature:
    """A function of a model, from arrays by name to arrays by name."""

    def __init__(self, session: Session, name: str) -> None:
        bound = _native.Signature(session._handle, name)
        self._call = bound.call
        self.name = name
        self.inputs: Mapping[str, TensorSpec] = _specs(bound.inputs())
        self.outputs: Mapping[str, TensorSpec] = _specs(bound.outputs())

    def __call__(self, /, *only_input: ArrayLike, **inputs: ArrayLike) -> dict[str, Array]:
        """Takes the inputs by name. If there is only one, it needs none."""
        return self._call(only_input, inputs)

    def __repr__(self) -> str:
        return f"{self.name}({_describe(self.inputs)}) -> ({_describe(self.outputs)})"


class Model:
    """What `load` returns. Any number of threads may call it at once."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.signatures: Mapping[str, Signature] = {
            name: Signature(session, name) for name in session._handle.signature_names()
        }
        only = next(iter(self.signatures.values())) if len(self.signatures) == 1 else None
        self._default = self.signatures.get("serving_default", only)

    def __call__(self, /, *only_input: ArrayLike, **inputs: ArrayLike) -> dict[str, Array]:
        """Calls the signature "serving_default", or else the only one."""
        if self._default is not None:
            return self._default._call(only_input, inputs)
        raise NotFoundError(
            f"the model has no default signature; call one of .signatures: {list(self.signatures)}"
            if self.signatures
            else "the model has no signatures; name its tensors to .session.run"
        )

    def close(self) -> None:
        """Frees the model now. Calls in progress and later ones are cancelled."""
        self.session.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<runnel.Model {'; '.join(map(repr, self.signatures.values()))}>"


def load(
    path: str | bytes | os.PathLike[str],
    *,
    tags: Names = (),
    threads: int = 0,
    timeout: float | None = None,
) -> Model:
    """Loads a SavedModel, the latest in a folder of numbered versions, or a GraphDef.

    Args:
        tags: Those of the meta graph. By default it is the only one, or else the one for serving.
        threads: The most that a call uses, the caller's included; 0 for every usable core.
        timeout: The seconds after which a call fails.
    """
    return Model(Session(os.fsdecode(path), tags=tags, threads=threads, timeout=timeout))
