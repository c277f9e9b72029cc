from msgspec.structs import replace

from tokentax.table.pickling import RunPickler
from tokentax.table.records import Action, Call, Run


def runs():
    calls = [Call("log", line, actions=(Action("id", "Read", "Read", {}, "read"),)) for line in (1, 2)]
    return [Run(name, "test", "log", calls=(call,)) for name, call in zip("ab", calls, strict=True)]


def test_records_come_back_as_the_readers_own_and_others_as_copies():
    written, read = runs(), runs()
    run = written[1]
    content = RunPickler(written).dumps([run, run.calls[0], run.calls[0].actions[0], replace(run, id="cut")])
    same_run, call, action, cut = RunPickler(read).loads(content)
    assert same_run is read[1] and call is read[1].calls[0] and action is call.actions[0]
    assert cut.id == "cut" and cut.calls[0] is call
