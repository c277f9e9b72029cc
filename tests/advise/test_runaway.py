from msgspec.structs import replace

from tests.advise.logs import advice_for, call, micro, of_kind, run

KIND = "runaway_runs"


def usual(count=9, calls=5, prompt=1000):
    return [run(*(call(prompt) for _ in range(calls))) for _ in range(count)]


def long(prompt=1000, **fields):
    return run(*(call(prompt) for _ in range(20)), *(call(3 * prompt) for _ in range(30)), **fields)


def test_a_cap_saves_the_tail_and_says_what_it_cuts_off():
    [advice] = of_kind(KIND, *usual(), long(success=True))
    assert (advice.calls, advice.usd) == (30, micro(30 * 3000))
    assert (
        advice.summary == "1 of 10 runs went past 20 calls, where a call costs 3.0 times an earlier one; one made 50."
    )
    assert advice.fix == "Stop or escalate a run at 20 calls; that cuts off 1 successful run."
    assert advice.evidence == [("r9", 20, "the run made 30 calls past the cap and succeeded: $0.0900")]


def test_a_cap_follows_real_fixes_unless_it_only_stops_failures():
    def kinds(success):
        return [each.kind for each in advice_for(*usual(prompt=4000), long(4000, success=success))]

    assert kinds(None) == kinds(True) == ["fixed_overhead", KIND]
    assert kinds(False) == [KIND, "fixed_overhead"]


def test_runaways_do_not_hide_each_other_in_a_small_set():
    [advice] = of_kind(KIND, *usual(count=6), long(), long())
    assert (advice.calls, advice.usd) == (60, micro(60 * 3000))


def test_runs_that_are_all_long_have_no_tail():
    assert not of_kind(KIND, *usual(calls=30), long())


def test_a_few_runs_do_not_show_what_is_usual():
    assert not of_kind(KIND, *usual(count=3), long())


def test_a_session_that_a_person_keeps_going_is_no_runaway():
    session = long()
    spoken = session.calls[40]
    session = session.with_calls(lambda each: replace(each, user_text="Now the docs.") if each is spoken else each)
    assert not of_kind(KIND, *usual(), session)
