import pytest

import rundiff
from tests.logs import PAIRS, PASSING, broken, diagnostic, failing


def root_cause(candidate):
    return rundiff.compare(PASSING, candidate).findings[0].root_cause.id


def error(headline, label=""):
    return broken(diagnostic(headline, label=label))


def test_the_same_error_with_other_identifiers_is_one_cause():
    bound = "error[E0277]: the trait bound `{}: Send` is not satisfied"

    assert root_cause(error(bound.format("Vec<Row>"))) == root_cause(
        error(bound.format("Vec<tok::Token>")).replace("tally", "lexer")
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (error("error[E0635]: unknown feature `stdsimd`"), error("error[E0635]: unknown feature `asm`")),
        (
            error("error[E0308]: mismatched types", "expected `Duration`, found `u8`"),
            error("error[E0308]: mismatched types", "expected `&str`, found `Option<Row>`"),
        ),
        (failing("assertion failed: ok"), failing("assertion failed: ok").replace("tally", "lexer")),
    ],
    ids=["features", "types", "a bare assertion in two packages"],
)
def test_two_bugs_that_look_alike_stay_apart(one, other):
    assert root_cause(one) != root_cause(other)


# Triagers' marks are stored under these ids, so no release may change one.
PINNED = {
    "a-002": "a36ac7e2d3b6",
    "a-007": "e3fa1d54d18e",
    "a-011": "a34890863f8d",
    "a-024": "f86403836054",
    "a-034": "4ea950a85cd4",
    "a-036": "b412028962e9",
    "a-059": "0c716cf3a62f",
    "a-063": "e0a7da65e0d7",
    "a-115": "2827b8bb19f9",
    "c-011": "ba8463a7b2fc",
    "c-051": "9ada6a610d0c",
    "jl-018": "49ff60b3dcc9",
    "n-081": "9828dedbf316",
    "r-004": "ea87e86b38f4",
}


@pytest.mark.parametrize("name", PINNED)
def test_an_id_is_the_same_in_every_release(name):
    pair = next(pair for pair in PAIRS if pair.name == name)

    assert rundiff.compare(pair.baselines[0], pair.candidates[0]).findings[0].root_cause.id == PINNED[name]
