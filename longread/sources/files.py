"""One file or stream of a source, before its format is known."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from longread.errors import SourceError
from longread.sources import limits

STDIN = "-"
# A file read from a folder has its secrets masked, and a file that is named does not. So a citation must say which text
# it counts in. It puts this before the file's name: still the file's path to any program, and a sign to longread.
_MASK_MARK = f"{os.sep}."


class Skipped(NamedTuple):
    name: str
    reason: str  # one of a few short phrases, so that they can be counted


@dataclass(frozen=True)
class SourceFile:
    name: str  # a path that `longread text` accepts
    in_folder: bool
    piped: bool  # can be read only once

    @property
    def hides_secrets(self) -> bool:
        return self.in_folder or self.name == self.masked_name

    @property
    def masked_name(self) -> str:
        """The path under which `longread text` prints this file with its secrets masked."""
        folder, name = os.path.split(self.name)
        return self.name if folder.endswith(_MASK_MARK) else f"{folder or '.'}{_MASK_MARK}{os.sep}{name}"

    def read(self) -> bytes:
        try:
            if self.name == STDIN:
                if sys.stdin is None:
                    raise SourceError(self.name, "standard input is closed")
                return self._read_within_limit(sys.stdin.buffer)
            with Path(self.name).open("rb") as stream:
                self._check_size(os.fstat(stream.fileno()).st_size)
                return self._read_within_limit(stream)
        except OSError as error:
            raise SourceError(self.name, os_cause(error)) from error

    def _read_within_limit(self, stream: BinaryIO) -> bytes:
        # A pipe has no size to ask for, and may never end.
        blocks, size = [], 0
        while block := stream.read(limits.MIB):
            size += len(block)
            self._check_size(size)
            blocks.append(block)
        return b"".join(blocks)

    def _check_size(self, size: int) -> None:
        if size > limits.MAX_FILE_BYTES:
            raise SourceError(self.name, limits.too_large(limits.MAX_FILE_BYTES))


def os_cause(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or folder"
    return (error.strerror or "cannot be read").lower()
