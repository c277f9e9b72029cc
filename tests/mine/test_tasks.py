"""Tasks, and the folds that they are dealt into."""

from tokentax.mine.tasks import root_ids, split_by_task
from tokentax.table.records import Run


def run(run_id, parent_id=None):
    return Run(id=run_id, harness="synthetic", path="runs.jsonl", parent_id=parent_id)


def test_each_run_is_held_out_once_and_never_beside_another_try_of_its_task():
    runs = [run(str(number)) for number in range(36)]
    task_of = {each.id: f"task-{int(each.id) % 12}" for each in runs}
    held_out_ids = []
    for training, held_out in split_by_task(runs, task_of):
        assert len(training) + len(held_out) == len(runs)
        assert {task_of[each.id] for each in training}.isdisjoint(task_of[each.id] for each in held_out)
        held_out_ids += [each.id for each in held_out]
    assert sorted(held_out_ids) == sorted(task_of)


def test_a_subagents_root_is_its_furthest_ancestor_that_was_read():
    runs = [run("top", "missing"), run("child", "top"), run("grandchild", "child"), run("loop", "loop")]
    assert root_ids(runs) == {"top": "top", "child": "top", "grandchild": "top", "loop": "loop"}
