"""The index gives the same answers in whatever order it is asked."""

from tests.synthetic import Script, analyzer_of, fetch_each
from tokentax.mine.index import Index


def test_a_payoff_does_not_depend_on_which_links_were_played_before(tmp_path):
    # The first run never calls `get_pup`, so only its unwanted fetch can set off the second link.
    unwanted = Script("Go.").call("list_pups", {}, ["a"]).reply()
    wanted = Script("Go on.").call("get_pup", {"id": "b"}, ["t"]).call("get_toy", {"id": "t"}).reply()
    traces = analyzer_of(tmp_path, [unwanted, wanted]).traces
    pups = fetch_each("list_pups", "get_pup").links
    pups_and_toys = pups + fetch_each("get_pup", "get_toy").links

    def worths(*link_sets):
        index = Index(traces.runs, traces.tasks, traces.bill)
        timeline = index.timelines[traces.runs[0].id]
        return [index.payoffs(links, [timeline])[timeline].worth for links in link_sets]

    alone, with_knock_on = worths(pups, pups_and_toys)
    assert with_knock_on < alone < 0
    assert worths(pups_and_toys, pups) == [with_knock_on, alone]
