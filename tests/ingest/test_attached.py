from tests.synthetic import Script, write
from tokentax.engine.attach import Attached, attach
from tokentax.ingest import read_traces


def calls_of(folder, script):
    [run] = read_traces([write(folder, [script])[0]]).runs
    return run.calls


def test_attached_results_become_rule_turns_and_leave_their_trigger_as_it_was(tmp_path):
    made = [
        Attached("a-1", "bash", {"command": "make test"}, "x" * 9000 + "\nExit code: 2", True, 2),
        Attached("b-2", "read", {"path": "log"}, "why", turn=2),
        Attached("b-2", "read", {"path": "more"}, "", turn=2),
    ]
    script = Script("Go.").call("bash", {"command": "make build"}, attach("compiled", made)).reply()
    first, second = calls_of(tmp_path, script)
    [build] = first.actions
    assert (build.result, build.failed, build.exit_code) == ("compiled", False, None)
    assert build.result_chars < 20
    [test], [log, more] = second.rule_turns
    assert (test.id, test.name, test.failed, test.exit_code) == ("tokentax_a-1_attached", "$ make test", True, 2)
    assert 9000 < test.result_chars < 9200
    assert (log.args, log.result, more.result) == ({"path": "log"}, "why", "")


def test_a_result_attached_to_the_users_message(tmp_path):
    found = Attached("a-1", "find", {"zip": 12345}, "y" * 5000)
    [call] = calls_of(tmp_path, Script(attach("I live in 12345.", [found])).reply())
    assert call.user_text == "I live in 12345."
    assert [[action.tool for action in turn] for turn in call.rule_turns] == [["find"]]
