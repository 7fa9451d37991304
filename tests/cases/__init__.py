"""The table of ops, with a module for each family.

A line is a function of tensors and its inputs, under a name that starts with its op's. A module has

VALUES   lines whose results, inferred shapes and gradients must be TensorFlow's;
ERRORS   lines whose inputs only the run reveals to be wrong; TensorFlow decides the status code;
large()  lines with inputs large enough to time a kernel by.
"""

import importlib
import os
import pkgutil

# RUNNEL_FAMILIES, with names separated by commas, narrows the table.
NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
FAMILIES = {
    name: importlib.import_module(f"cases.{name}")
    for name in os.environ.get("RUNNEL_FAMILIES", ",".join(NAMES)).split(",")
}


def gather(table):
    return {
        f"{family}/{name}": line
        for family, module in FAMILIES.items()
        for name, line in table(module).items()
    }


VALUES = gather(lambda module: module.VALUES)
ERRORS = gather(lambda module: module.ERRORS)
