"""The rule engine: what a rule can see of an agent's history, and the calls that rules make next.

The back-test, the runtime, hooks and generated code all run it. Generated code gets these modules joined into one
file (see `export/bundle.py`), so they use the standard library alone, import each other only as `from ... import name`
and share no top-level name. A hook compiles them on every start, so they avoid slow imports such as `dataclasses`.
"""
