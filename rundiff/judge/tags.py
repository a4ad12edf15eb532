"""Marks on a genuine failure: what a triager sets aside, and what may yet be chance."""

import re

from rundiff.run import Cause, Failure

_SET_ASIDE = {
    "nightly_feature": r"error\[E0(?:554|557|635|658|703)\]|#!\[feature\(|only accepted on the nightly",
    "denied_lint": r"implied by `(?:#\[(?:deny|forbid)|-D )|the lint level is defined here|command line with `-[DF]",
    "snapshot": r"TRYBUILD=overwrite|actual stderr differed|diff of stderr|EXPECTED:\n┈",
}
_TIMING = (
    r"(?i)elapsed|duration|instant\b|deadline|time[d ]?-?out|too (?:slow|long|late|early)|\btook\b|latency|\bsleep"
    r"|\btime(?:_ns)?\(\)|\bnow\(\)|SystemTime|\bclock\b|WouldBlock|\d ?(?:ms|µs|ns)\b|\d\.\d+s\b|\bmillis"
)
_RANDOM = r"(?i)\brand(?:om|n)?\b|\bseed\b|\brng\b|proptest|quickcheck|minimal failing input"
CHANCE = {
    "timing": "It checks time, which a busy machine can upset.",
    "hash_order": "Both values hold the same items in another order, as from a hash map.",
    "random": "It draws random numbers.",
}


def tags_of(failure: Failure) -> tuple[str, ...]:
    test = failure.test
    text = failure.diagnostic.text if failure.diagnostic else (test.output or "") if test else ""
    tags = [tag for tag, pattern in _SET_ASIDE.items() if re.search(pattern, text)]
    if failure.cause is Cause.TEST_FAILURE and not failure.message.startswith("error"):
        words = f"{failure.message[:2000]} {failure.site or ''}"
        chances = {
            "timing": re.search(_TIMING, words),
            "hash_order": _only_order_differs(failure),
            "random": re.search(_RANDOM, words),
        }
        tags += [tag for tag, found in chances.items() if found]
    return tuple(tags)


def _only_order_differs(failure: Failure) -> bool:
    assertion = failure.assertion
    if not assertion or not assertion.left or not assertion.right:
        return False
    left, right = (re.findall(r"\w+", value.replace("\\n", " ")) for value in (assertion.left, assertion.right))
    return left != right and sorted(left) == sorted(right)
