"""Failures that a user can act on. The command line prints their message as one line and exits with 2."""


class LongreadError(Exception):
    """The base of every expected failure."""


class SourceError(LongreadError):
    """A source cannot be read."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(f"{source}: {cause}")
        self.source = source
        self.cause = cause


class ModelError(LongreadError):
    """A model cannot be fetched, loaded or run."""


def describe(error: Exception) -> str:
    """One line about any failure."""
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    elif isinstance(error, LongreadError):
        message = str(error)
    else:
        message = f"unexpected {type(error).__name__}: {error} (--verbose shows where)"
    return " ".join(message.split())
