"""Reading files, and writing them so that a failure leaves the earlier ones whole."""

import errno
import os
import shutil
import signal
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import current_thread, main_thread
from typing import BinaryIO

from neuroctl.runtime.errors import InputError

PathLike = str | os.PathLike[str]


def check_folder(folder: PathLike) -> None:
    """Refuse a folder that cannot take a report, without making it."""
    path = Path(folder).absolute()
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    try:
        with _uninterrupted():
            probe(nearest, 2**18)
    except OSError as error:
        raise _cannot_write(f"into {folder}", error) from error


def probe(folder: Path, size: int = 0) -> None:
    """Raise an OSError unless the folder takes a file of this size.

    Up to Python 3.12, `tempfile` tries a locked folder on Windows two billion times.
    """
    draft = _draft_in(folder)
    file = draft.open("xb")
    try:
        with file:
            file.write(bytes(size))
    finally:
        draft.unlink()


def _draft_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.tmp"


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def _cannot_write(place: object, error: OSError) -> InputError:
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    remedy = "Free some space or choose" if full else "Choose"
    return InputError(f"Cannot write {place}: {error.strerror}. {remedy} another folder.")


def write_files(
    contents: Mapping[Path, str | bytes],
    keep: Iterable[PathLike] = (),
    aside: Mapping[Path, Path] | None = None,
) -> None:
    """Write every file beside its destination first, and only then move them all into place.

    The files in `keep`, a command's inputs, are never replaced. Those in `aside` move to the
    paths given there, once the new ones are written.
    """
    for kept in filter(os.path.exists, keep):
        if any(os.path.exists(path) and path.samefile(kept) for path in contents):
            raise InputError(
                f"The results would overwrite the input {kept}. Choose another folder for them."
            )
    for path in contents:
        if os.path.exists(path) and not path.is_file():
            raise InputError(
                f"Cannot write {path}: it is a folder or a device. Choose a file name."
            )
    with _uninterrupted():
        _replace(contents, aside or {})


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put Ctrl-C and a request to terminate off until the block ends."""
    stops = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    caught: list[int] = []
    earlier = {
        stop: signal.signal(stop, lambda number, _: caught.append(number))
        for stop in stops
        if signal.getsignal(stop) is not None
    }
    try:
        yield
    finally:
        for stop, handler in earlier.items():
            signal.signal(stop, handler)
        if caught:
            signal.raise_signal(caught[0])


def _replace(contents: Mapping[Path, str | bytes], aside: Mapping[Path, Path]) -> None:
    drafts = {path: _draft_in(path.parent) for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("xb") as file:
                if path.exists() and path not in aside:
                    shutil.copymode(path, drafts[path])
                file.write(as_bytes(content))
                file.flush()
                os.fsync(file.fileno())
        for earlier, path in aside.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            earlier.rename(path)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        for draft in drafts.values():
            if os.path.exists(draft):
                draft.unlink()


@contextmanager
def reading(path: PathLike, limit: int) -> Iterator[BinaryIO]:
    """Open a file. One of more than `limit` bytes is refused without being read."""
    try:
        with open(path, "rb") as file:
            _check_size(path, os.fstat(file.fileno()).st_size, limit)
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_bytes(path: PathLike, limit: int = 4_000_000_000) -> bytes:
    with reading(path, limit) as file:
        if os.path.isfile(path):
            return file.read()
        # A pipe has no size, and may have no end.
        content = b"".join(islice(iter(lambda: file.read(2**20), b""), limit // 2**20 + 1))
    _check_size(path, len(content), limit)
    return content


def _check_size(path: PathLike, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} is larger than the limit of {limit // 10**6} MB for this kind of file. "
            "Check that it is the right file, or split it."
        )
