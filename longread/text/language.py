"""Tells whether text needs the multilingual models."""

from longread.text.terms import words_of

_PLAINLY_ENGLISH = frozenset({"the", "and", "of", "that", "with", "you", "this", "from", "it", "she", "his", "be"})


def is_english(texts: list[str]) -> bool:
    """Text in no language, such as a table of figures, counts as English."""
    sample = " ".join(texts)[:4000]
    words = [word.lower() for word in words_of(sample) if word.isalpha()]
    if 25 * sum(word in _PLAINLY_ENGLISH for word in words) >= len(words):
        return True
    import py3langid  # half a second, which English prose need not pay

    return py3langid.classify(" ".join(words))[0] in ("en", "zxx")
