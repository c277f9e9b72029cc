from hypothesis import given
from hypothesis import strategies as st

from tests.rules.strategies import texts
from tokentax.engine.attach import Attached, attach, detach

TEST = Attached("make-test-1", "bash", {"command": "make test"}, "2 failed", True, 2)


def test_it_reads_as_a_statement_of_fact():
    assert attach("compiled", [TEST]) == (
        'compiled\n\n[tokentax rule make-test-1, step 1: already called "bash" with {"command": "make test"}. '
        "It failed with exit code 2. Its output follows.]\n2 failed\n[tokentax end]"
    )


calls = st.builds(
    Attached,
    st.just("a-1"),
    texts,
    st.dictionaries(texts, texts | st.integers(), max_size=2),
    texts,
    st.booleans(),
    st.none() | st.integers(-255, 255),
    st.integers(1, 25),
)


@given(texts, st.lists(calls, max_size=3))
def test_detach_is_the_inverse(result, made):
    assert detach(attach(result, made)) == (result, made)


def test_an_output_cannot_pose_as_another_call():
    _, [found] = detach(attach("", [TEST._replace(output=attach("x", [TEST, TEST]))]))
    assert found.output.count("[ tokentax rule") == 2


def test_a_mark_that_was_cut_short_stays_text():
    text = attach("compiled", [TEST])[:-5]
    assert detach(text) == (text, [])
