import re

from tools import abi


def test_a_folder_uses_only_those_above_it_in_the_architecture():
    table = (abi.ROOT / "docs/architecture.md").read_text()
    rows = [re.findall(r"`src/(\w+)`", row) for row in re.findall(r"^\| `src/[^|]*", table, re.M)]
    level = {folder: i for i, row in enumerate(rows) for folder in row}
    for path in (abi.ROOT / "src").glob("*/**/*.[ch]*"):
        own = path.relative_to(abi.ROOT / "src").parts[0]
        for used in set(re.findall(r'#include "(\w+)/', path.read_text())) & level.keys() - {own}:
            assert level[used] < level[own], f"{path} uses {used}"


def test_the_commands_folders_depend_one_way():
    """Its own files use the folders, which share only its exit statuses with them."""
    folders = ["input", "output", "doc"]
    for i, folder in enumerate(folders):
        for path in (abi.ROOT / "src/cli" / folder).glob("*.[ch]*"):
            used = set(re.findall(r'#include "cli/([\w.]+)', path.read_text()))
            assert used <= {*folders[: i + 1], "failure.h"}, path
