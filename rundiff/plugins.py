"""Finds the modules of a folder, so that a new envelope or tool is one new file."""

import importlib
import os
from functools import cache
from types import ModuleType


@cache
def discover(package: str) -> tuple[ModuleType, ...]:
    """The public modules and packages in `package`, by their `ORDER`."""
    folder = importlib.import_module(package).__path__[0]
    # pkgutil and pathlib would each add a tenth to the start-up time.
    names = sorted(name.removesuffix(".py") for name in os.listdir(folder) if name[0].isalpha())  # noqa: PTH208
    modules = (importlib.import_module(f"{package}.{name}") for name in names if name.isidentifier())
    return tuple(sorted(modules, key=lambda module: module.ORDER))
