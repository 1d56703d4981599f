"""Git's ignore rules, read without git."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


class _IgnoreFile(NamedTuple):
    folder: str  # absolute, ending in a slash
    patterns: GitIgnoreSpec


@dataclass(frozen=True)
class IgnoreRules:
    """The ignore files that apply in one folder, nearest first."""

    files: tuple[_IgnoreFile, ...] = ()

    @classmethod
    def above(cls, folder: Path) -> "IgnoreRules":
        """The rules that a folder inherits from the repository it lies in."""
        lineage = [folder, *folder.parents]
        depth = next((depth for depth, parent in enumerate(lineage) if (parent / ".git").exists()), 0)
        rules = cls()
        for level in range(depth, 0, -1):
            rules = rules.entering(lineage[level])
            # Whoever names an ignored folder wants it read.
            if rules.ignores(lineage[level - 1].as_posix() + "/"):
                return cls()
        return rules

    def entering(self, folder: Path) -> "IgnoreRules":
        inherited = self.files
        if (folder / ".git").exists():
            inherited = _load(folder, ".git/info/exclude")
        return IgnoreRules(_load(folder, ".gitignore") + inherited)

    def ignores(self, path: str) -> bool:
        """Takes an absolute path, which for a folder ends in a slash."""
        for folder, patterns in self.files:
            verdict = patterns.check_file(path[len(folder) :]).include
            if verdict is not None:
                return verdict
        return False


def _load(folder: Path, name: str) -> tuple[_IgnoreFile, ...]:
    path = folder / name
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.is_file() else []
    except OSError:
        return ()
    return (_IgnoreFile(folder.as_posix().rstrip("/") + "/", GitIgnoreSpec(_valid(lines))),) if lines else ()


def _valid(lines: Iterable[str]) -> list[GitIgnoreSpecPattern]:
    patterns = []
    for line in lines:
        try:
            patterns.append(GitIgnoreSpecPattern(line))
        except Exception:  # git passes over a pattern that it cannot read, too
            continue
    return patterns
