"""Which calls are read from synthetic `exec` scripts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokentax.ingest.readers.codex.script import parse_script

LS = 'const r = await tools.exec_command({cmd: "ls"});'


def commands(source):
    return [args["cmd"] for _, args in parse_script(source).calls]


@pytest.mark.parametrize(
    "source",
    [
        f"{LS} text(r.output);",
        "// @exec: {\"yield_time_ms\": 500}\nlet r=await tools.exec_command({'cmd':'ls',})\ntext(r) /* all of it */",
        'let{output,...rest}=await tools.exec_command({"cmd":`ls`});text(rest);text(output)',
        'const cmd = "l" + "s"; text(JSON.stringify(await tools.exec_command({cmd}), null, 2))',
        LS + " if (r.session_id) text(`ID=${r.session_id}`); if (r.exit_code !== 0) { text('failed') }",
        'const later = tools.exec_command({cmd: "ls"}); text(await later)',
    ],
)
def test_spellings_of_one_call(source):
    assert parse_script(source).calls == [("exec_command", {"cmd": "ls"})]


@pytest.mark.parametrize(
    "source",
    [
        'await tools.exec_command({cmd: "cat a"}); await tools.exec_command({cmd: "cat b"})',
        'const [a, b] = await Promise.all([tools.exec_command({cmd: "cat a"}), tools.exec_command({cmd: "cat b"})])',
        'for (const f of ["a", "b"]) { const r = await tools.exec_command({cmd: `cat ${f}`}); text(r.output) }',
        'const all = await Promise.all(["cat a", "cat b"].map(cmd => tools.exec_command({cmd})));'
        "all.forEach((r, i) => text(`${i + 1}: ${r.output}`))",
        'const cmd = "cat b"; { const cmd = "cat a"; await tools.run({cmd}) } await tools.run({cmd})',
    ],
)
def test_several_calls_keep_their_order(source):
    assert commands(source) == ["cat a", "cat b"]


def test_literals_and_a_string_as_the_argument():
    source = r"""
        await tools.plan({steps: [{n: -1, share: 0.5, wait: 10_000}], done: false, note: null, env: undefined});
        const patch = String.raw`a\n`; await tools.apply_patch(patch); await tools.get_goal();
        await tools.apply_patch('\x41\u0042\u{43}\ud83d\ude00\'\d\
' + `\${kept} $1`)"""
    assert parse_script(source).calls == [
        ("plan", {"steps": [{"n": -1, "share": 0.5, "wait": 10000}], "done": False, "note": None, "env": None}),
        ("apply_patch", {"input": "a\\n"}),
        ("get_goal", {}),
        ("apply_patch", {"input": "ABC😀'd${kept} $1"}),
    ]


@given(st.text(), st.booleans())
def test_any_json_string_is_read_as_it_was_written(text, ensure_ascii):
    assert commands(f"await tools.exec_command({{cmd: {json.dumps(text, ensure_ascii=ensure_ascii)}}})") == [text]


@pytest.mark.parametrize(
    "more",
    [
        "tidy()",
        "store('key', r)",
        "text(r.output.slice(0, 10))",
        "await tools.exec_command({cmd: r.output})",
        "await tools.exec_command({cmd: `cat ${r.output}`})",
        "await tools.exec_command({cmd: 'ls', ...load('more')})",
        "await tools.exec_command({cmd: 'ls', [r.output]: 1})",
        "await tools['exec_command']({cmd: 'ls'})",
        "tools.exec_command({cmd: 'pwd'})",
        "if (r.exit_code) await tools.exec_command({cmd: 'pwd'})",
        "if (r.exit_code) text('a'); else tidy()",
        "while (r.session_id) text('a')",
        "let cmd = 'ls'; cmd = 'pwd'; await tools.exec_command({cmd})",
        "const a = {cmd: 'ls'}; a.cmd += 'of'; await tools.exec_command(a)",
        "const text = r; text(r)",
        "const a = r\n[r]",
        "const a = r\n`b`",
        "text(`${tidy()}`)",
        "text(`${r /* } */ + tidy()}`)",
        "text(`${r // }\n + tidy()}`)",
        "// a comment\u2028tidy()",
        "// a comment\rtidy()",
        "for (const a of []) tidy()",
        "text('\\154s')",
        "text(010)",
        "text('never closed",
        "text(" + "[" * 5000,
        "const a0 = 'xx';" + "".join(f"const a{n + 1} = a{n} + a{n};" for n in range(60)),
        "const a0 = [1];" + "".join(f"const a{n + 1} = [a{n}, a{n}];" for n in range(60)),
        "const a = [1, 2];" + "for (const b of a)" * 60 + "text(b)",
    ],
    ids=lambda more: more[:50],
)
def test_any_other_code_makes_the_whole_script_opaque(more):
    assert parse_script(LS)
    assert parse_script(f"{LS} {more}") is None


@pytest.mark.parametrize("source", ["", "text('hello')"])
def test_a_script_with_no_call_is_left_alone(source):
    assert parse_script(source) is None


@given(st.data())
def test_a_call_of_anything_else_between_any_two_tokens_is_noticed(data):
    source = "const [ a ] = await Promise . all ( [ tools . run ( { cmd : 'ls' } ) ] ) ; if ( a . id ) text ( a )"
    assert parse_script(source)
    tokens = source.split()
    tokens.insert(data.draw(st.integers(0, len(tokens))), data.draw(st.sampled_from(["f()", ";f();", "+f()", ",f()"])))
    assert parse_script(" ".join(tokens)) is None
