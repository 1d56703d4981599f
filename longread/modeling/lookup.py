"""Guesses the next tokens by finding the last few earlier in the text. Answers mostly copy their source."""

import numpy as np

# On a CPU, checking 2 to 16 tokens costs a little over two plain steps, so a guess needs some evidence behind it.
_SHORTEST_MATCH = 2
_LONGEST_MATCH = 8
_LONGEST_GUESS = 15


def guess_next(history: list[int], limit: int) -> list[int]:
    """What followed the longest, and then the latest, earlier occurrence of the history's end."""
    tokens = np.array(history)
    ends, length = np.arange(1, len(tokens)), 0  # just past each earlier occurrence
    while length < _LONGEST_MATCH:
        longer = ends[ends > length]
        longer = longer[tokens[longer - length - 1] == tokens[max(0, len(tokens) - length - 1)]]
        if not len(longer):
            break
        ends, length = longer, length + 1
    return history[ends[-1] :][: min(limit, _LONGEST_GUESS)] if length >= _SHORTEST_MATCH else []
