"""Finds the files of a source and turns their bytes into Documents. A format's library is imported on first use."""

from longread.sources.files import STDIN, Skipped, SourceFile
from longread.sources.folders import discover
from longread.sources.formats import parse, variant

__all__ = ["STDIN", "Skipped", "SourceFile", "discover", "parse", "variant"]
