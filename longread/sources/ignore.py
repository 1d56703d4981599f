"""Git's ignore rules, read without git."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

_FINAL_STARS = re.compile(r"(^!?|/)(\*\*?)(/?)\s*$")


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    is_anchored: bool  # tested on the whole path, and otherwise on the last name in it


class _IgnoreFile:
    """pathspec translates the patterns. Its own matching also counts a match on a parent folder, unlike git's."""

    def __init__(self, folder: Path, lines: list[str]) -> None:
        self._prefix_length = len(folder.as_posix().rstrip("/")) + 1
        self._rules = [rule for line in reversed(lines) if (rule := _rule(line))]
        self._any_path = _any_of([rule for rule in self._rules if rule.is_anchored])
        self._any_name = _any_of([rule for rule in self._rules if not rule.is_anchored])

    def verdict(self, path: str) -> bool | None:
        relative = path[self._prefix_length :]
        name = relative[relative.rfind("/", 0, -1) + 1 :]
        # Most files match no rule, and two searches tell that sooner than a hundred.
        if self._any_name.match(name) or self._any_path.match(relative):
            for rule in self._rules:
                if rule.regex.fullmatch(relative if rule.is_anchored else name):
                    return rule.ignores
        return None


def _rule(line: str) -> _Rule | None:
    # pathspec shortens a final star to a test of the path's start, so it is spelled as "any name".
    spelled = _FINAL_STARS.sub(lambda end: end[1] + ("?*" if end[2] == "*" else "**/?*") + end[3], line)
    # Git passes over a pattern that it cannot read, too.
    with suppress(ValueError, re.error), warnings.catch_warnings(action="ignore"):
        pattern = GitIgnoreSpecPattern(spelled)
        if pattern.regex and pattern.include is not None:
            return _Rule(pattern.regex, pattern.include, is_anchored="/" in spelled.rstrip().rstrip("/"))
    return None


def _any_of(rules: list[_Rule]) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):
        return re.compile("|".join(re.sub(r"\(\?P<\w+>", "(?:", rule.regex.pattern) for rule in rules) or "(?!)")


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
        for file in self.files:
            if (verdict := file.verdict(path)) is not None:
                return verdict
        return False


def _load(folder: Path, name: str) -> tuple[_IgnoreFile, ...]:
    path = folder / name
    try:
        lines = path.read_text("utf-8-sig", "surrogateescape").splitlines() if path.is_file() else []
    except OSError:
        return ()
    return (_IgnoreFile(folder, lines),) if lines else ()
