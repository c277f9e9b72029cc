from tests.advise.logs import act, call, micro, of_kind, run
from tokentax.table.records import ToolDefinition

KIND = "fixed_overhead"


def with_tools(count, chars, used="search", prompt=1900):
    tools = (ToolDefinition("search", chars), ToolDefinition("export", chars), ToolDefinition("ToolSearch"))
    return [run(call(prompt, act(used)), call(prompt), tools=tools[: 2 + (used != "search")]) for _ in range(count)]


def test_only_a_quarter_of_the_prefix_is_priced():
    [advice] = of_kind(KIND, run(call(8100, user="x" * 400), call(8500), call(9000)))
    assert advice.usd == micro(2000 * 3)
    assert advice.summary == "3 calls each began with about 8,000 tokens of system prompt and tools."


def test_a_cached_prefix_is_worth_one_write_and_its_reads():
    calls = call(8000, write=8000, model="cached"), call(8500, read=8000, write=500, model="cached")
    assert of_kind(KIND, run(*calls))[0].usd == micro(2000 * 12.5 + 2000 * 1)


def test_an_unused_tool_is_priced_whole():
    [advice] = of_kind(KIND, *with_tools(5, chars=2000))
    assert advice.usd == micro(500 * 10)
    assert advice.summary == "1 tool went unused in 5 runs, yet added 500 tokens to each of 10 calls."
    assert "`export`" in advice.fix


def test_unused_tools_of_unknown_size_are_only_counted():
    [advice] = of_kind(KIND, *with_tools(5, chars=0, prompt=8000))
    assert advice.usd == micro(2000 * 10)
    assert "the 1 tool never called" in advice.fix


def test_a_few_runs_do_not_show_that_a_tool_is_unused():
    assert not of_kind(KIND, *with_tools(2, chars=2000))


def test_nor_do_many_tries_of_a_few_tasks():
    assert not of_kind(KIND, *with_tools(5, chars=2000), tasks=2)


def test_a_tool_that_the_harness_needs_is_not_priced():
    offered = run(call(1500), call(1600), harness="claude-code", tools=(ToolDefinition("Skill", 4000),))
    assert not of_kind(KIND, *[offered] * 3)


def test_tools_that_are_loaded_on_demand_take_no_room():
    assert not of_kind(KIND, *with_tools(5, chars=2000, used="ToolSearch"))


def test_a_long_task_is_no_overhead():
    assert not of_kind(KIND, run(call(9000, user="x" * 32_000), call(9100)))


def test_the_history_of_a_resumed_run_is_no_overhead():
    assert not of_kind(KIND, run(call(1000)), run(call(1000)), run(call(90_000), call(90_100)))
