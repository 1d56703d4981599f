"""Finds a model's files: in a folder, in the Hugging Face cache, or else by downloading them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download, snapshot_download
from rich.filesize import decimal
from tqdm import tqdm

from longread import progress
from longread.errors import ModelError
from longread.store.keys import key_of

_SETTINGS = ["*config.json", "*token*.json", "vocab.*", "merges.txt", "*.model", "*.tiktoken", "chat_template.*"]
_WEIGHT_FORMATS = (["model*.safetensors", "model.safetensors.index.json"], ["pytorch_model*.bin*"])
_SUBFOLDERS = ["*/*"]  # exports for other runtimes


@dataclass(frozen=True)
class Checkpoint:
    """A model whose config and tokenizer are on disk. Its weights are fetched only by `fetch_weights`."""

    name: str
    folder: Path
    from_hub: bool

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        folder = Path(name).expanduser()
        if folder.is_dir():
            checkpoint = cls(name, folder.resolve(), from_hub=False)
        elif name.startswith((".", "/", "~")) or name.count("/") > 1 or folder.exists():
            raise ModelError(f"{name}: no such model folder; give --model a folder or a Hugging Face name")
        else:
            checkpoint = cls(name, _fetch(name, _SETTINGS), from_hub=True)
        if not (checkpoint.folder / "config.json").is_file():
            raise ModelError(f"{name}: has no config.json; choose a model in the transformers format")
        return checkpoint

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            return json.loads((self.folder / "config.json").read_bytes())
        except ValueError as error:
            raise ModelError(f"{self.name}: config.json is damaged ({error}); fetch the model again") from error

    @cached_property
    def revision(self) -> str:
        """Changes whenever the model's files do."""
        if self.from_hub:
            return self.folder.name  # the commit
        # Hashing gigabytes on every run is too slow, and no edit can keep a file's change time.
        stats = {file.name: file.stat() for file in self.folder.iterdir() if file.is_file()}
        return key_of(sorted((name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats.items()))

    def fetch_weights(self) -> list[Path]:
        for patterns in _WEIGHT_FORMATS:
            if self.from_hub:
                _fetch(self.name, patterns, self.revision)
            if files := [file for pattern in patterns for file in self.folder.glob(pattern)]:
                return files
        raise ModelError(f"{self.name}: has no safetensors or PyTorch weights; choose another model with --model")


def _fetch(name: str, patterns: list[str], revision: str | None = None) -> Path:
    """The snapshot's folder. The network is touched only when a file is missing from it."""
    wanted: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": _SUBFOLDERS, "revision": revision}
    wanted["tqdm_class"] = _relay_to(lambda _: None)  # the hub's own bars would write to the caller's terminal
    try:
        try:
            return Path(snapshot_download(name, local_files_only=True, **wanted))
        except errors.LocalEntryNotFoundError:
            missing = [file for file in snapshot_download(name, dry_run=True, **wanted) if file.will_download]
        size = sum(file.file_size or 0 for file in missing)
        if size > 50e6:
            progress.notice(f"downloading {name} ({decimal(size)}); this happens once")
        with progress.step(f"Downloading {name}", size, in_bytes=True) as advance:
            for file in missing:
                hf_hub_download(name, file.filename, revision=file.commit_hash, tqdm_class=_relay_to(advance))
        return Path(snapshot_download(name, **wanted))  # records the file list, which later runs check offline
    except errors.HFValidationError as error:
        raise ModelError(f"{name}: neither a folder nor a Hugging Face name; check --model") from error
    except Exception as error:  # the hub, its HTTP client and the disk share no narrower type
        raise ModelError(f"{name}: cannot be downloaded: {_explain(error)}") from error


def _explain(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, errors.GatedRepoError):
            return "it is gated; accept its terms on huggingface.co and run `hf auth login`"
        if isinstance(cause, errors.HfHubHTTPError):
            status = cause.response.status_code
            return f"the hub answered {status}; check the name and your login, or pass a folder to --model"
        cause = cause.__cause__
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}; free that disk or set HF_HOME"
    return "the hub cannot be reached; go online once, or pass a folder to --model"


def _relay_to(advance: Callable[[int], None]) -> Any:
    class Relay(tqdm):
        def __init__(self, *iterable: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(*iterable[:1], disable=True)
            advance(initial)

        def update(self, n: float | None = 1) -> None:
            advance(int(n or 0))

    return Relay
