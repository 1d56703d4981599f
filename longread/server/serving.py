"""Keeps models loaded, and runs clients' jobs one at a time in the order in which they arrive."""

import fcntl
import gc
import json
import os
import queue
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from longread import __version__, progress
from longread.api import Longread
from longread.errors import LongreadError, describe
from longread.options import ModelOptions
from longread.server import protocol
from longread.server.jobs import Job

_LARGEST_REQUEST = 1 << 30
_STALLED_SECONDS = 600  # a client that stops reading, such as a suspended one, is dropped after this long

Waiting = queue.Queue[tuple[socket.socket, str, Job]]


class _ClientGone(BaseException):
    """Not an Exception, so that no handler on the way up takes it for a failure of the work."""


class _Relay(progress.Listener):
    """Work reports often, so this is also where a client that has gone is noticed."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def send(self, *message: object) -> None:
        try:
            protocol.send(self._connection, *message)
        except OSError as error:
            raise _ClientGone from error

    def notice(self, message: str) -> None:
        self.send("notice", message)

    def begin(self, label: str, total: int | None, in_bytes: bool) -> None:
        self.send("begin", label, total, in_bytes)

    def advance(self, amount: int) -> None:
        self.send("advance", amount)

    def end(self) -> None:
        with suppress(_ClientGone):  # steps also end while the work is being abandoned
            self.send("end")


class _Host:
    """Holds one set of models, and swaps it when a job asks for another."""

    def __init__(self) -> None:
        self.reader: Longread | None = None
        self._identity: tuple[ModelOptions, Path | None] | None = None

    def reader_for(self, options: ModelOptions) -> Longread:
        # From another working folder, the same relative name is another model.
        identity = options, Path(options.model).resolve() if options.model and Path(options.model).is_dir() else None
        if self.reader is None or identity != self._identity:
            self.release()
            self.reader, self._identity = Longread(**vars(options)), identity
        return self.reader

    def release(self) -> None:
        self.reader = None
        gc.collect()
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()

    def run(self, connection: socket.socket, folder: str, job: Job) -> None:
        relay = _Relay(connection)
        with connection, progress.listening(relay), suppress(_ClientGone):
            try:
                os.chdir(folder)
                for result in job.run(self.reader_for(job.models)):
                    relay.send("result", result)
                relay.send("done")
            except Exception as error:  # one job's failure must not end the server
                relay.send("error", describe(error))


def serve(options: ModelOptions, idle_seconds: float) -> NoReturn:
    path = protocol.socket_path()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not protocol.is_private(path.parent):
        raise LongreadError(f"{path.parent}: belongs to another user or is open to others; set XDG_RUNTIME_DIR")
    with path.with_suffix(".lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LongreadError(f"{path}: a server is already running") from None
        host = _Host()
        host.reader_for(options).models.warm_up()
        path.unlink(missing_ok=True)  # left by a server that was killed
        listener.bind(str(path))
        try:
            path.chmod(0o600)
            listener.listen(64)
            waiting: Waiting = queue.Queue()
            threading.Thread(target=_accept, args=(listener, waiting), daemon=True).start()
            progress.notice(f"ready on {path}; Ctrl-C stops it")
            while True:
                try:
                    host.run(*waiting.get(timeout=idle_seconds if host.reader else None))
                except queue.Empty:
                    host.release()
                    progress.notice("idle: freed the models until the next request")
        finally:
            path.unlink(missing_ok=True)


def _accept(listener: socket.socket, waiting: Waiting) -> None:
    with suppress(OSError):  # the listener was closed
        while True:
            threading.Thread(target=_receive, args=(listener.accept()[0], waiting), daemon=True).start()


def _receive(connection: socket.socket, waiting: Waiting) -> None:
    """In a thread of its own, so that a client whose input is slow to arrive holds up nobody."""
    try:
        protocol.send(connection, "longread", __version__)
        with connection.makefile("rb") as requests:
            folder, fields = json.loads(requests.readline(_LARGEST_REQUEST))
        connection.settimeout(_STALLED_SECONDS)
        waiting.put((connection, folder, Job.from_json(fields)))
    except Exception as error:  # whatever is wrong with one request must not end the server
        with connection, suppress(OSError):
            protocol.send(connection, "error", f"the server cannot read the request ({describe(error)})")
