"""Short ways to write synthetic rules for the tests of programs and hooks."""

from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory

from tokentax.engine.guards import Failed, Guard, Succeeded
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.engine.sources import Fields, Ref, Source, Template, constant
from tokentax.engine.steps import step_name
from tokentax.export import load_target
from tokentax.rules.file import RuleFile, StoredRule

OK, FAILED = Succeeded(), Failed()


def do(tool, each=None, name=None, **args):
    fields = tuple((key, value if isinstance(value, Source) else constant(value)) for key, value in args.items())
    return RuleAction(tool, name or tool, Fields(fields), each)


def shell(*parts, each=None, **args):
    """A command of constant text and values."""
    name = step_name("Bash", {"command": "".join(part if isinstance(part, str) else "1" for part in parts)})
    command = parts[0] if len(parts) == 1 else Template(parts, shell=True)
    return do("Bash", each, name, command=command, **args)


def result(*path, **more):
    return Ref("result", path, **more)


def after(trigger, *parts, **more):
    """A link, from its guards and actions in any order."""
    guards, actions = (tuple(part for part in parts if isinstance(part, kind)) for kind in (Guard, RuleAction))
    return Link((trigger,), guards, actions, **more)


def rule(*links, id="the-rule", effect="safe"):
    return Rule(id, links, effect=effect)


def exported(target, *rules, folder=Path("out"), legacy_naming=False):
    stored = tuple(each if isinstance(each, StoredRule) else StoredRule(each) for each in rules)
    return load_target(target).export(RuleFile(stored, legacy_naming=legacy_naming), folder)


def write_files(export, folder):
    folder.mkdir(exist_ok=True)
    for name, text in export.files.items():
        (folder / name).write_text(text)


def loaded(export, name):
    """One of the export's modules, loaded by its path."""
    with TemporaryDirectory() as folder:
        write_files(export, Path(folder))
        spec = spec_from_file_location(Path(name).stem, Path(folder, name))
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
    return module
