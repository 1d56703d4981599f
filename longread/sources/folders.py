"""Lists the files of a source without reading them."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from longread.errors import SourceError
from longread.sources import limits, screening
from longread.sources.files import STDIN, Skipped, SourceFile, os_cause
from longread.sources.ignore import IgnoreRules

# The shell may back these with a regular file, but the name means something else in the next process.
_DESCRIPTOR = re.compile(r"/dev/stdin|/dev/fd/\d+|/proc/self/fd/\d+")


def discover(source: str, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> Iterator[SourceFile | Skipped]:
    """One file, standard input, or a folder's files sorted by path. The globs apply only within a folder."""
    if source == STDIN:
        return iter([SourceFile(STDIN, in_folder=False, piped=True)])
    if not source:
        raise SourceError('""', "no such file or folder")
    try:
        mode = Path(source).stat().st_mode
        if not stat.S_ISDIR(mode):
            piped = not stat.S_ISREG(mode) or bool(_DESCRIPTOR.fullmatch(source))
            return iter([SourceFile(source, in_folder=False, piped=piped)])
        root = Path(source).resolve()
        walk = _Walk(root, _globs(source, include), _globs(source, exclude))
        return walk.folder(source, "", IgnoreRules.above(root))
    except OSError as error:
        raise SourceError(source, os_cause(error)) from error


def _globs(source: str, globs: Sequence[str]) -> GitIgnoreSpec | None:
    try:
        return GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", glob) for glob in globs) if globs else None
    except (ValueError, re.error) as error:
        raise SourceError(source, f"cannot read the globs {' '.join(globs)}") from error


@dataclass(frozen=True)
class _Walk:
    root: Path
    include: GitIgnoreSpec | None
    exclude: GitIgnoreSpec | None

    def folder(self, name: str, relative: str, inherited: IgnoreRules) -> Iterator[SourceFile | Skipped]:
        """Lists the folder at once, so that the caller sees an OSError before it starts on the entries."""
        with os.scandir(name) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        return self._entries(entries, relative, inherited.entering(self.root / relative))

    def _entries(
        self, entries: list[os.DirEntry[str]], parent: str, rules: IgnoreRules
    ) -> Iterator[SourceFile | Skipped]:
        root = self.root.as_posix().rstrip("/")
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            relative = parent + entry.name + ("/" if is_folder else "")
            if (
                entry.name in screening.BOOKKEEPING
                or not self._selects(relative)
                or rules.ignores(f"{root}/{relative}")
            ):
                continue
            if reason := self._reason_to_skip(entry, relative):
                yield Skipped(entry.path, reason)
            elif not is_folder:
                yield SourceFile(entry.path, in_folder=True, piped=False)
            else:
                try:
                    yield from self.folder(entry.path, relative, rules)
                except OSError as error:
                    yield Skipped(entry.path, os_cause(error))

    def _selects(self, relative: str) -> bool:
        if self.exclude and self.exclude.match_file(relative):
            return False
        return not self.include or relative.endswith("/") or self.include.match_file(relative)

    def _reason_to_skip(self, entry: os.DirEntry[str], relative: str) -> str | None:
        if entry.is_symlink():
            if not Path(os.path.realpath(entry.path)).is_relative_to(self.root):
                return "link outside the folder"
            # Its target is judged under its own name, so a link cannot double a file or expose a secret one.
            return "link within the folder"
        if relative.endswith("/"):
            if relative.count("/") > limits.MAX_FOLDER_DEPTH:
                return "nested too deeply"
            return screening.reason_by_folder_name(entry.name)
        return screening.reason_by_file_name(entry.name) if entry.is_file() else "not a regular file"
