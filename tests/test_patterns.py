import re
from pathlib import Path

import rundiff


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as in Debian 12, such a repeat can end in the wrong place. An atomic group does not."""
    sources = list(Path(rundiff.__file__).parent.rglob("*.py"))

    assert sources
    assert [path.name for path in sources if re.search(r"\)(?:[*+?]|\{[\d,]*\})\+", path.read_text())] == []
