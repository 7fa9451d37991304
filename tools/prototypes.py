"""The ctypes form of each function that the C headers declare."""

import ctypes as c
import functools
import re
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


class Output(c.Structure):
    """TF_Output, and TF_Input too."""

    _fields_ = (("oper", c.c_void_p), ("index", c.c_int))


class Buffer(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_size_t), ("deallocator", c.c_void_p))


class AttrMetadata(c.Structure):
    _fields_ = (
        ("is_list", c.c_ubyte),
        ("list_size", c.c_int64),
        ("type", c.c_int),
        ("total_size", c.c_int64),
    )


class WhileParams(c.Structure):
    _fields_ = (
        ("ninputs", c.c_int),
        ("cond_graph", c.c_void_p),
        ("cond_inputs", c.POINTER(Output)),
        ("cond_output", Output),
        ("body_graph", c.c_void_p),
        ("body_inputs", c.POINTER(Output)),
        ("body_outputs", c.POINTER(Output)),
        ("name", c.c_char_p),
    )


# Any other pointer is c_void_p, and any other name an enumeration.
RESULTS: dict[str, Any] = {"void": None, "const char*": c.c_char_p, "TF_Buffer*": c.POINTER(Buffer)}
VALUES: dict[str, Any] = {
    "bool": c.c_bool,
    "unsigned char": c.c_ubyte,
    "float": c.c_float,
    "int64_t": c.c_int64,
    "uint64_t": c.c_uint64,
    "size_t": c.c_size_t,
    "TF_Output": Output,
    "TF_Input": Output,
    "TF_Buffer": Buffer,
    "TF_AttrMetadata": AttrMetadata,
    "TF_WhileParams": WhileParams,
    "TF_PayloadVisitor": c.c_void_p,
}


def _value(spelling: str) -> Any:
    return c.c_void_p if "*" in spelling else VALUES.get(spelling, c.c_int)


@functools.cache
def prototypes() -> dict[str, tuple[Any, list[Any]]]:
    """The result and the parameters, by name."""
    text = " ".join(" ".join(p.read_text() for p in (ROOT / "include").rglob("*.h")).split())
    found = {}
    for result, name, listed in re.findall(r"TF_CAPI_EXPORT ([\w *]+?) ?(\w+)\(([^;#]*)\);", text):
        declarations = re.sub(r"\(\*\w+\)\([^)]*\)", "* f", listed).split(",")
        parameters = [d.rpartition(" ")[0].strip() for d in declarations if d != "void"]
        found[name] = (RESULTS.get(result, _value(result)), [_value(p) for p in parameters])
    # Its bytes may include NULs.
    found["TF_StringGetDataPointer"] = (c.c_void_p, [c.c_void_p])
    return found
