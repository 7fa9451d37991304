"""Rewrites the list of ops in docs/compatibility.md from the library: python -m tools.list_ops"""

import re
import textwrap

from tools import abi

PAGE = abi.ROOT / "docs/compatibility.md"


def page_with_ops_of(library: abi.Library) -> str:
    names = textwrap.fill(" ".join(op.name for op in library.ops()), 100)
    return re.sub(
        r"```text\n.*?```", f"```text\n{names}\n```", PAGE.read_text(), count=1, flags=re.S
    )


if __name__ == "__main__":
    PAGE.write_text(page_with_ops_of(abi.Library(abi.ROOT / "build/lib/libtensorflow.so.2")))
