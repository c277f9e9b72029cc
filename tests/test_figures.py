from tokentax.figures import dollars, first_few, tokens


def test_tokens():
    assert [tokens(count) for count in (9999, 12_400, 999_900, -2_500_000)] == ["9,999", "12.4k", "1M", "-2.5M"]


def test_dollars():
    sums = (1234.5, 0.00001234, -0.5, 0.9999, -1e-12)
    assert [dollars(usd) for usd in sums] == ["$1,234.50", "$0.0000123", "-$0.500", "$1.00", "$0"]


def test_first_few():
    assert [first_few("abc", most) for most in (2, 3)] == ["a, b and 1 more", "a, b, c"]
