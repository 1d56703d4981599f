"""Opens the cache's SQLite file, privately, and brings its schema up to date."""

import os
import sqlite3
from pathlib import Path

_APPLICATION_ID = 0x4C520000  # "LR"
# Each script takes the schema from one `user_version` to the next. Released ones never change.
_MIGRATIONS = [
    [
        "CREATE TABLE entries (key TEXT PRIMARY KEY, used REAL NOT NULL)",
        """CREATE TABLE sources (
               path BLOB NOT NULL, key TEXT NOT NULL REFERENCES entries ON DELETE CASCADE, PRIMARY KEY (key, path))""",
        # A record with no payload stands for a tensor file.
        """CREATE TABLE records (
               key TEXT NOT NULL REFERENCES entries ON DELETE CASCADE, name TEXT NOT NULL, size INTEGER NOT NULL,
               checksum BLOB NOT NULL, payload BLOB, PRIMARY KEY (key, name))""",
    ],
]


class NewerFormatError(sqlite3.OperationalError):
    pass


def is_damage(error: Exception, path: Path) -> bool:
    """Whether the file's content is at fault, rather than the disk or another process."""
    name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")  # Python's own errors, such as bad UTF-8, have none
    faults = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
    # One byte of the header can mark a file read-only.
    in_the_file = name.startswith(faults) or (name == "SQLITE_READONLY" and os.access(path, os.W_OK))
    return in_the_file and not isinstance(error, OSError | NewerFormatError)


def connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    # Callers take turns, but not always from one thread.
    database = sqlite3.connect(path, timeout=30, isolation_level="IMMEDIATE", check_same_thread=False)
    try:
        database.execute("PRAGMA foreign_keys = ON")
        database.execute("PRAGMA secure_delete = ON")  # forgotten text is overwritten
        # The journal still makes writes atomic under a kill, and checksums catch what a power cut leaves.
        database.execute("PRAGMA synchronous = OFF")
        if _version(database) != len(_MIGRATIONS):
            _migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def _version(database: sqlite3.Connection) -> int:
    """Stored twice, so that a damaged number is not taken for a newer format's."""
    version, check = database.execute("SELECT * FROM pragma_user_version, pragma_application_id").fetchone()
    if check != (version and _APPLICATION_ID + version):
        raise sqlite3.DatabaseError("its header is damaged")
    return version


def _migrate(database: sqlite3.Connection) -> None:
    if _version(database) > len(_MIGRATIONS):
        raise NewerFormatError("it was written by a newer longread")
    database.execute("PRAGMA auto_vacuum = FULL")  # the file shrinks when entries go
    with database:
        database.execute("BEGIN IMMEDIATE")
        for statements in _MIGRATIONS[_version(database) :]:  # another process may have got here first
            for statement in statements:
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(_MIGRATIONS)}")
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID + len(_MIGRATIONS)}")
