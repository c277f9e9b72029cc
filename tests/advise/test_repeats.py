import pytest

from tests.advise.logs import act, call, micro, of_kind, run

KIND = "repeats"


def steps(*actions):
    """Prompts of 1,000, 1,100 and so on: each step adds a reply of 20 tokens and a result of 80."""
    return run(*(call(1000 + 100 * n, each, out=20) for n, each in enumerate(actions)), call(1000 + 100 * len(actions)))


def read(result="pass", path="a.py"):
    return act("Read", result, file_path=path)


def fail(result="Error: no such flight", **args):
    return act("book_flight", result, **args)


def test_the_same_read_costs_its_call_and_a_second_copy():
    [advice] = of_kind(KIND, steps(read(), read("other", "b.py"), read()))
    assert advice.usd == micro(1200 + 20 * 10 + 100)
    assert advice.evidence == [("r0", 2, "`Read` had the same arguments and result in call 1: $0.00150")]


def test_a_repeat_beside_new_work_costs_only_the_copy():
    calls = call(1000, read()), call(1100, read(), read("else", "b.py")), call(1300), call(1300)
    assert of_kind(KIND, run(*calls))[0].usd == micro(100 * 2)


def test_a_shell_tools_caption_does_not_hide_a_repeat():
    listings = [act("Bash", "a.py", command="ls", description=caption) for caption in ("List", "List again")]
    assert of_kind(KIND, steps(*listings))[0].calls == 1


def test_the_same_failure_counts_from_the_third_try():
    [advice] = of_kind(KIND, steps(fail(), fail(), fail(), fail()))
    assert advice.usd == micro(1200 + 1300 + 2 * 20 * 10 + 200)
    assert advice.summary == "2 calls to `book_flight` retried what had failed the same way twice."


def failing_tests():
    return act("bash", "1 failed", failed=True, command="pytest")


LOOK_ALIKES = {
    "write in between": steps(read(), act("Write", file_path="a.py"), read()),
    "other result": steps(read(), read("changed")),
    "other arguments": steps(read(), read(path="b.py")),
    "status poll": steps(*[act("get_job", '{"state": "running"}', id=7) for _ in range(3)]),
    "poll tool": steps(*[act("write_stdin", "tick", session_id=1) for _ in range(3)]),
    "sleep in between": steps(read(), act("bash", "", command="sleep 30"), read()),
    "compaction": run(call(1000, read()), call(1000, read(), reset="compaction"), call(1100)),
    "one retry": steps(fail(), fail()),
    "other tries": steps(fail(day=1), fail(day=2), fail(day=3)),
    "debugging": steps(failing_tests(), act("Edit"), failing_tests(), act("Edit"), failing_tests()),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_no_repeat(name):
    assert not of_kind(KIND, LOOK_ALIKES[name])
