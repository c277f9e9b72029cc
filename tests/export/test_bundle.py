"""The engine as generated code gets it: joined into one file, and loaded with nothing installed."""

import ast
import pkgutil
import subprocess
import sys
from collections import Counter

import pytest

from tests.export.rule_parts import OK, after, exported, rule, shell, write_files
from tokentax import engine
from tokentax.export.bundle import ENGINE_MODULES, FOLLOWER_MODULES, joined_source
from tokentax.export.hooks.targets import HOOK_MODULES
from tokentax.export.program import runner

BUILD_THEN_TEST = rule(after("$ make build", OK, shell("make test")))
LOADERS = {
    "by path": (
        "from importlib.util import module_from_spec, spec_from_file_location\n"
        "spec = spec_from_file_location('any', 'package/{name}.py')\n"
        "module = module_from_spec(spec)\n"
        "spec.loader.exec_module(module)"
    ),
    "from its folder": "import sys; sys.path.append('package'); import {name} as module",
    "in a package": "import sys; sys.path.append('.'); from package import {name} as module",
}


def test_every_module_of_the_engine_is_joined():
    names = {f"tokentax.engine.{module.name}" for module in pkgutil.iter_modules(engine.__path__)}
    assert {module.__name__ for module in (*ENGINE_MODULES, *FOLLOWER_MODULES)} == names


def test_joined_modules_import_only_the_standard_library():
    imported = set()
    for node in ast.walk(ast.parse(joined_source(*ENGINE_MODULES, *FOLLOWER_MODULES, *HOOK_MODULES, runner))):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names


@pytest.mark.parametrize("others", [HOOK_MODULES, [*FOLLOWER_MODULES, runner]], ids=["hook", "runner"])
def test_joined_modules_share_no_top_level_name(others):
    defined = Counter()
    imported = set()
    for node in ast.parse(joined_source(*ENGINE_MODULES, *others)).body:
        match node:
            case (
                ast.FunctionDef(name)
                | ast.ClassDef(name)
                | ast.Assign([ast.Name(name)])
                | ast.AnnAssign(ast.Name(name))
            ):
                defined[name] += 1
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                imported.update(alias.name for alias in aliases)
    assert [name for name, count in defined.items() if count > 1 or name in imported] == []


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize(
    ("target", "name", "start"),
    [
        ("python", "tokentax_rules", "module.start(run_tool)"),
        ("program", "run_programs", "module.Programs(open('package/programs.py').read(), run_tool)"),
    ],
)
def test_generated_code_runs_however_it_is_loaded(tmp_path, target, name, start, loader):
    write_files(exported(target, BUILD_THEN_TEST), tmp_path / "package")
    script = (
        f"{LOADERS[loader].format(name=name)}\n"
        "run_tool = lambda tool, args: print(args['command'])\n"
        f"follower = {start}\n"
        "for code in (2, 0):\n"
        "    follower.after_tools([('Bash', {'command': 'make build'}, module.Result('', exit_code=code))])"
    )
    assert subprocess.check_output([sys.executable, "-I", "-S", "-c", script], cwd=tmp_path) == b"make test\n"


def test_a_hook_with_nothing_to_run_makes_no_slow_import(tmp_path):
    write_files(exported("claude-code", BUILD_THEN_TEST), tmp_path)
    event = b'{"hook_event_name": "UserPromptSubmit", "prompt": "Hello", "cwd": "."}'
    command = [sys.executable, "-I", "-S", "-X", "importtime", tmp_path / "tokentax_hook.py"]
    log = subprocess.run(command, input=event, env={}, capture_output=True, check=True).stderr.decode()
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "json" in imported and "tokentax hook:" not in log
    assert imported.isdisjoint({"dataclasses", "inspect", "logging", "subprocess", "tempfile", "hashlib"})
