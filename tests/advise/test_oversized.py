from tests.advise.logs import act, call, micro, of_kind, run

KIND = "oversized_results"


def dump(command="cat big.log"):
    return act("bash", "x" * 22_000, command=command)


def test_a_cap_saves_the_excess_in_every_later_prompt():
    [advice] = of_kind(KIND, run(call(1000, dump()), call(6500), call(6500), call(6500)))
    assert advice.usd == micro((5500 - 1500) * 3)
    assert advice.summary == "1 result of `cat` ran over 1,500 tokens, adding 12k tokens to later prompts."
    assert advice.evidence == [("r0", 0, "`cat` returned 5,500 tokens, read by 3 calls: $0.0165")]


def test_with_a_cache_the_excess_is_written_once_and_then_read():
    calls = (
        call(1000, dump(), write=1000, model="cached"),
        call(6500, read=1000, write=5500, model="cached"),
        call(6500, read=6500, model="cached"),
    )
    assert of_kind(KIND, run(*calls))[0].usd == micro(4000 * 12.5 + 4000 * 1)


def test_a_compaction_ends_the_re_reads():
    calls = call(1000, dump()), call(6500), call(2000, reset="compaction"), call(2000)
    assert of_kind(KIND, run(*calls))[0].usd == micro(4000)


def test_the_worst_tool_stands_apart_from_the_others():
    calls = call(1000, dump()), call(6500, dump("git log")), call(12_000, dump("pytest")), call(17_500)
    found = {each.summary.partition(" ran ")[0]: each.usd for each in of_kind(KIND, run(*calls))}
    assert found == {"1 result of `cat`": micro(4000 * 3), "2 results of `git log` and `pytest`": micro(4000 * 3)}


def test_tools_share_an_item_where_none_stands_out():
    runs = [run(call(1000, dump(command)), call(6500)) for command in ("cat a", "ls", "pytest")]
    [advice] = of_kind(KIND, *runs)
    assert advice.summary.startswith("3 results of `cat`, `ls` and others")


def test_a_result_that_no_call_read_costs_nothing():
    assert not of_kind(KIND, run(call(1000), call(1000, dump())))


def test_growth_that_the_result_cannot_explain_is_not_blamed_on_it():
    assert not of_kind(KIND, run(call(1000, act("load_skill", "Loaded.")), call(9000), call(9000)))


def test_a_result_that_the_harness_cut_before_sending_is_not_oversized():
    assert not of_kind(KIND, run(call(1000, dump()), call(1900), call(1900)))
