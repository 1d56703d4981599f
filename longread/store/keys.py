"""Cache keys."""

import hashlib


def key_of(*parts: object) -> str:
    """A name for everything that decides a result. Parts other than bytes count by their `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()[:32]
