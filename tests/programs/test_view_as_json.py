"""What a program is sent for each kind of value in a view."""

import dataclasses
import enum
import json
from collections import Counter, namedtuple

import numpy as np
import pytest
from hypothesis import given, strategies as st

from arena.hosting.programs.line_protocol import simplified
from arena_kernels.json_text import json_text

Card = namedtuple("Card", "rank suit")
Suit = enum.IntEnum("Suit", "CLUBS SPADES")
Pile = dataclasses.make_dataclass("Pile", ["top"])
ATOMS = st.none() | st.booleans() | st.integers() | st.text(st.characters())
DATA = st.recursive(
    ATOMS | st.floats(allow_nan=False, allow_infinity=False),
    lambda parts: st.lists(parts) | st.tuples(parts, parts) | st.dictionaries(st.text(), parts),
    max_leaves=10,
)


@given(DATA)
def test_plain_data_is_written_as_the_standard_library_writes_it(value):
    assert json_text(value, simplified) == json.dumps(value).encode()


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (Pile(Card(2**70, Suit.SPADES)), {"top": {"rank": 2**70, "suit": 2}}),
        (np.array([[0.5, np.nan], [-np.inf, 1]], np.float32), [[0.5, None], [None, 1.0]]),
        ([np.int8(3), np.True_, np.str_("é"), range(2), b"a"], [3, True, "é", [0, 1], [97]]),
        ({Suit.CLUBS: 0, (1, "a"): 1, None: 2}, {"1": 0, "[1, 'a']": 1, "None": 2}),
        (Counter("aab"), {"a": 2, "b": 1}),
        ({10, 9, "b", "a"}, [9, 10, "a", "b"]),
        (type("Chips", (float,), {})("inf"), None),
    ],
)
def test_other_values_become_plain_data(value, sent):
    assert json_text(value, simplified) == json.dumps(sent).encode()


def test_a_view_that_holds_itself_is_an_error_and_no_crash():
    view = []
    view.append(view)
    with pytest.raises(RecursionError):
        json_text(view, simplified)
