"""Give generated code the engine whole, so that it runs with nothing installed."""

import inspect
import re
from types import ModuleType

from tokentax.engine import (
    attach,
    awaiting,
    backtracking,
    driver,
    follower,
    guards,
    output,
    rules,
    shadow,
    shell,
    sources,
    steps,
    values,
)

ENGINE_MODULES = (output, shell, backtracking, values, steps, sources, guards, rules, attach, awaiting, driver)
"""Each imports only from those before it."""
FOLLOWER_MODULES = (shadow, follower)
"""The rest of the engine. A hook does without them, and so without their slow imports."""
ENGINE_FILE = "tokentax_engine.py"

IMPORT_ENGINE = f"""\
# The engine is loaded by its path, so that this file works wherever it is imported from.
_spec = spec_from_file_location("tokentax_engine", Path(__file__).with_name("{ENGINE_FILE}"))
sys.modules["tokentax_engine"] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["tokentax_engine"])
from tokentax_engine import *"""
"""Code for a file that stands beside the engine's. It needs LOADER_IMPORTS above it."""
LOADER_IMPORTS = """\
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path"""
LEGACY_NAMING = "Step.legacy_naming = True  # The rules file names shell commands as tokentax's first release did."
"""Code for a file that has a copy of the engine to itself."""

_ENGINE_HEAD = '''\
# ruff: noqa
"""A copy of tokentax's rule engine, so that the rules fire here exactly as they did in the back-test. Do not edit."""
'''
_OWN_IMPORT = re.compile(r"^from tokentax\.[\w.]+ import (?:\([^)]*\)|.*)\n", re.MULTILINE)


def engine_file() -> dict[str, str]:
    """Return the engine as one file, by its name."""
    return {ENGINE_FILE: f"{_ENGINE_HEAD}\n{joined_source(*ENGINE_MODULES, *FOLLOWER_MODULES)}"}


def joined_source(*modules: ModuleType) -> str:
    """Return the modules' source, one after the other, without their imports from tokentax."""
    return "\n\n".join(_OWN_IMPORT.sub("", inspect.getsource(module)) for module in modules)
