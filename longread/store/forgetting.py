"""Which entries hold a source's text. A path alone does not tell, since files are renamed and copied."""

import os
from collections.abc import Iterator
from pathlib import Path

from longread.store import format_1
from longread.store.contents import bytes_at, content_in, content_name, size_in


def keys_of(source: str, listed: list[tuple[str, str]]) -> set[str]:
    """`listed` pairs each path in the cache with the key of an entry that was read from it."""
    inside = source.rstrip(os.sep) + os.sep
    keys = {key for path, key in listed if path == source or path.startswith(inside)}
    sizes = {size_in(content) for _, key in listed if (content := content_in(key))}
    present = {content_name(data) for file in _files_at(source) if (data := bytes_at(file, sizes))}
    if data := bytes_at(Path(source)):
        keys |= format_1.possible_keys(data).keys() & {key for _, key in listed}
    keys = _with_copies(keys, present, listed)
    # A copy whose file is gone is this source under an earlier name, which may list earlier versions too.
    earlier = {path for path, key in listed if key in keys and Path(path).is_absolute() and not os.path.lexists(path)}
    return _with_copies(keys | {key for path, key in listed if path in earlier}, set(), listed)


def _with_copies(keys: set[str], contents: set[str], listed: list[tuple[str, str]]) -> set[str]:
    contents = contents | {content for key in keys if (content := content_in(key))}
    return keys | {key for _, key in listed if content_in(key) in contents}


def _files_at(source: str) -> Iterator[Path]:
    if Path(source).is_absolute():  # and so neither "-" nor a model
        yield Path(source)
        for folder, _, names in os.walk(source):
            yield from (Path(folder, name) for name in names)
