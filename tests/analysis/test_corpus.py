"""Known figures for real traces."""

import tokentax


def test_a_real_support_agent(corpus):
    result = tokentax.analyze(corpus / "tau2-retail")
    assert (result.totals.runs, result.totals.calls) == (40, 476)
    assert 0.17 < result.savings.calls / result.totals.calls < 0.36
    sure = [rule.held_out for rule in result.rules if rule.counted and rule.kind in ("fixed", "likely")]
    assert sum(each.hits for each in sure) >= 0.9 * sum(each.fired for each in sure) > 0
