"""The kernel with which a replay compares memory, in the interpreter."""

import pytest
from interpreter import Block

from harness import ROOT

TEXT = (ROOT / "inject/replay/compare_pages.ptx").read_text()
PAGE = 4096
SIZE = 2 * PAGE + 5


@pytest.mark.parametrize("word_bytes", [2 * PAGE, 8])
@pytest.mark.parametrize("changed", [[], [0], [PAGE - 1, SIZE - 1], [PAGE], [2 * PAGE]])
def test_it_marks_just_the_pages_that_differ(word_bytes, changed):
    first = bytes(at % 251 for at in range(SIZE))
    second = bytes(byte ^ (at in changed) for at, byte in enumerate(first))
    arguments = first, second, word_bytes, SIZE, bytes(3)
    *after, marks = Block(TEXT).launch("spillscope_compare_pages", (3, 1, 1), *arguments)
    assert after == [first, second]
    assert list(marks) == [any(at // PAGE == page for at in changed) for page in range(3)]
