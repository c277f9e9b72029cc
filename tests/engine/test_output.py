import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokentax.engine.output import MAX_TEXT_CHARS, clip, json_in
from tokentax.engine.steps import Step


@pytest.mark.parametrize(
    ("output", "code", "failed"),
    [
        ("Exit code: 0\nok", 0, False),
        ("Exit code 2\nno rule", 2, True),
        ("<returncode>1</returncode>\n<output></output>", 1, True),
        ("x\n" * 400 + "Command exited with code 3", 3, True),
        ('{"stdout": "", "exit_code": 127}', 127, True),
        ("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nExit code: 1", None, False),
        ("The manual says that exit code 1 means trouble.", None, False),
        ("Error: user not found", None, True),
        ("An error occurred while running the tool.", None, True),
        ("Tool 'get_order' timed out after 5 seconds.", None, True),
        ("errors: 0", None, False),
        ('{"error": null, "id": 1}', None, False),
        ('{"error": "no such id"}', None, True),
        ("HTTP/1.1 503 Service Unavailable", None, True),
    ],
)
def test_outcomes(output, code, failed):
    step = Step("tool", {}, output)
    assert (step.exit_code, step.failed) == (code, failed)


def test_long_text_keeps_both_ends_and_stays_distinct():
    one, other = (f"start{'x' * 5000}{middle}{'x' * 5000}end" for middle in "ab")
    assert clip(one).startswith("start")
    assert clip(one).endswith("end")
    assert len(clip(one)) <= MAX_TEXT_CHARS
    assert clip(one) != clip(other)


def test_moderate_json_is_kept_whole():
    text = json.dumps({"rows": list(range(2000))})
    assert json_in(clip(text))["rows"][-1] == 1999


@given(st.text(max_size=30), st.integers(1, 400))
def test_clipping_twice_changes_nothing(text, times):
    assert clip(clip(text * times)) == clip(text * times)
