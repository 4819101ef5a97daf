"""Gambit's .efg files. OpenSpiel tells a node's moves apart by label, and Gambit by position."""

import re

TEXT = r'"(?:[^"\\]|\\.)*"'
# A node's kind, name, player and information set, and then its moves.
MOVES = re.compile(
    rf"^(\s*[pc]\s+{TEXT}(?:\s+\d+)+\s*(?:{TEXT})?\s*\{{)((?:{TEXT}|[^\"}}])*)", re.MULTILINE
)


def with_distinct_labels(text: str) -> str:
    """Where a node's labels repeat, each gets its position added."""
    return MOVES.sub(lambda node: node[1] + _numbered(node[2]), text)


def _numbered(moves: str) -> str:
    labels = re.findall(TEXT, moves)
    if len(set(labels)) == len(labels):
        return moves
    numbered = (f'{label[:-1]}#{number}"' for number, label in enumerate(labels, 1))
    return re.sub(TEXT, lambda _: next(numbered), moves)
