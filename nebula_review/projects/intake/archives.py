"""Reads a zip or a tar in place. Nothing is extracted to disk."""

import io
import stat
import tarfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from nebula_review.engine import MAX_APP_FILE_BYTES, UNREADABLE
from nebula_review.projects.intake.contents import UploadError
from nebula_review.projects.intake.paths import clean_path, is_left_out

ARCHIVE_SUFFIXES = (".zip", ".tar.gz", ".tgz", ".tar")
MAX_ARCHIVE_BYTES = 250_000_000
MAX_DIRECTORY_BYTES = 24 * 1024 * 1024
MAX_INFLATED_BYTES = 128 * 1024 * 1024
MAX_TAR_ENTRIES = 100_000
MAX_TAR_BYTES = 1024 * 1024 * 1024

_HEAD_BYTES = 512
_ENCRYPTED = 0x1
_DAMAGE = (BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError, NotImplementedError, OverflowError)

Opener = Callable[[], bytes]


class _CappedReader(io.BufferedReader):
    """zipfile reads the whole directory in one call, before we can see its size."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_DIRECTORY_BYTES:
            raise UploadError(
                f"The zip's list of files is over the limit of {MAX_DIRECTORY_BYTES >> 20} MiB. "
                "Make it without vendor and node_modules, as git archive does."
            )
        return super().read(size)


class Archive(ABC):
    def __init__(self, name: str, source: bytes | Path) -> None:
        self.name = name
        self._inflated = 0
        self._stream = _CappedReader(io.BytesIO(source) if isinstance(source, bytes) else io.FileIO(source))

    @property
    def stem(self) -> str:
        return self.name[: -len(next(filter(self.name.lower().endswith, ARCHIVE_SUFFIXES)))]

    def close(self) -> None:
        self._stream.close()

    def files(self) -> dict[str, Opener]:
        files: dict[str, Opener] = {}
        for name, opener in self._entries():
            if (path := clean_path(name)) in files:
                raise UploadError(f"{self.name} holds {path} twice.")
            files[path] = opener
        return files

    @abstractmethod
    def _entries(self) -> Iterator[tuple[str, Opener]]:
        """Its files, but for those that uploads leave out. A link is never followed."""

    def _counted(self, data: bytes) -> bytes:
        self._inflated += len(data)
        if self._inflated > MAX_INFLATED_BYTES:
            raise UploadError(f"The code in {self.name} unpacks to over the limit of {MAX_INFLATED_BYTES >> 20} MiB.")
        return data


class _Zip(Archive):
    """An entry is inflated only when a reader asks for it, and then only once."""

    def _entries(self) -> Iterator[tuple[str, Opener]]:
        try:
            archive = ZipFile(self._stream)
        except _DAMAGE:
            raise UploadError(f"{self.name} is not a zip, or is cut short.") from None
        read = cache(partial(self._read, archive))
        for entry in archive.infolist():
            is_folder = entry.filename.endswith(("/", "\\"))
            if is_folder or is_left_out(entry.filename):
                continue
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield entry.filename, partial(bytes, UNREADABLE)
                continue
            if entry.flag_bits & _ENCRYPTED:
                raise UploadError(f"{self.name} has a password. Make the zip without one.")
            # The other methods inflate without bound, however little is asked for.
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                path = clean_path(entry.filename)
                raise UploadError(f"{path} in {self.name} uses a compression that we cannot read. Use deflate.")
            yield entry.filename, partial(read, entry)

    def _read(self, archive: ZipFile, entry: ZipInfo) -> bytes:
        try:
            with archive.open(entry) as member:
                return self._counted(member.read(MAX_APP_FILE_BYTES + 1))
        except _DAMAGE:
            raise UploadError(f"{self.name} is damaged at {entry.filename}. Make the zip again.") from None


class _Tar(Archive):
    """A compressed tar can only be read from its start, so its text files are held in memory."""

    def _entries(self) -> Iterator[tuple[str, Opener]]:
        try:
            with tarfile.open(fileobj=self._stream, mode="r" if self.name.lower().endswith(".tar") else "r:gz") as tar:
                for count, entry in enumerate(tar, 1):
                    if count > MAX_TAR_ENTRIES or entry.offset_data + entry.size > MAX_TAR_BYTES:
                        limit = f"{MAX_TAR_ENTRIES:,} entries and {MAX_TAR_BYTES >> 20} MiB"
                        raise UploadError(f"{self.name} is over the limit of {limit}. Make it with git archive.")
                    if (entry.issym() or entry.islnk()) and not is_left_out(entry.name):
                        yield entry.name, partial(bytes, UNREADABLE)
                    elif entry.isfile() and not is_left_out(entry.name) and (member := tar.extractfile(entry)):
                        data = member.read(MAX_APP_FILE_BYTES + 1)
                        # No text has such a run, even in UTF-16. The start of a binary file is enough to refuse it.
                        is_packed_chart = "charts/" in entry.name and entry.name.endswith(".tgz")
                        is_binary = b"\0\0\0" in data[:_HEAD_BYTES] and not is_packed_chart
                        yield entry.name, partial(bytes, self._counted(data[:_HEAD_BYTES] if is_binary else data))
                # gzip checks its sum at the very end.
                tar.fileobj.read(MAX_APP_FILE_BYTES)
        except _DAMAGE:
            raise UploadError(f"{self.name} is not a tar archive, or is damaged or cut short.") from None


def is_archive(path: str) -> bool:
    """An archive inside a folder is just a file of the app."""
    return "/" not in path and path.lower().endswith(ARCHIVE_SUFFIXES)


def open_archive(name: str, source: bytes | Path) -> Archive:
    return (_Zip if name.lower().endswith(".zip") else _Tar)(name, source)
