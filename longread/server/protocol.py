"""Where the server listens, and how messages are framed.

The server greets with its version. The client sends its folder, its settings and a job. The server then sends the job's
progress and results, each as `[kind, *arguments]`, and ends with "done" or "error". To a client that has fallen behind
it ends with "later", and the client sends the rest of the job once it has caught up.
"""

import json
import os
import socket
import stat
import tempfile
from pathlib import Path
from typing import Any

from longread.options import cache_folder
from longread.store.keys import key_of

SUPPORTED = hasattr(socket, "AF_UNIX") and hasattr(os, "getuid")
CLIENT_SETTINGS = ("LONGREAD_CACHE_GB",)  # read from the environment during a job, so the client's must apply


def socket_path() -> Path:
    """One for each user and cache folder. The cache folder's own path can be too long for a socket's."""
    parent = Path(os.environ.get("XDG_RUNTIME_DIR") or tempfile.gettempdir())
    return parent / f"longread-{os.getuid()}" / f"{key_of(cache_folder())[:12]}.sock"


def is_private(folder: Path) -> bool:
    """Anyone can make a folder of this name in /tmp, and must not get our documents by doing so."""
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def framed(*message: Any) -> bytes:
    return json.dumps(message).encode() + b"\n"


def send(connection: socket.socket, *message: Any) -> None:
    connection.sendall(framed(*message))
