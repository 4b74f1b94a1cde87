"""Inspect's `.eval` file: a zip of JSON, compressed with Deflate or Zstandard."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from evidencedesk._common.files import MAX_MEGABYTES

_ZSTANDARD = 93  # The zip format's number for it. `zipfile` reads it only from Python 3.14.
_MOST_UNZIPPED_MEGABYTES = 5000
_HEADERS = ("header.json", "_journal/start.json")  # Only a log that was closed has the first.


@contextmanager
def open_eval(path: Path) -> Iterator[dict[str, Any]]:
    """The log in the layout of Inspect's `.json`, with its samples read one at a time."""
    from zstandard import ZstdError

    try:
        with ZipFile(path) as archive:
            # A sample that was run again is written again, and the last copy stands.
            members = {member.filename: member for member in archive.infolist()}
            _require_small(path, [member.file_size / 1e6 for member in members.values()])
            if not (header := next((members[n] for n in _HEADERS if n in members), None)):
                raise ValueError(f"{path} is not an Inspect log: it has no header.json.")
            names = [n for n in members if n.startswith("samples/") and n.endswith(".json")]
            samples = (_read(archive, members[name]) for name in names)
            yield {**_read(archive, header), "samples": samples}
    except (
        BadZipFile,
        zlib.error,
        ZstdError,
        EOFError,
        RuntimeError,
        json.JSONDecodeError,
    ) as error:
        raise ValueError(f"{path} is damaged, or is not an Inspect log ({error}).") from None


def _require_small(path: Path, megabytes: list[float]) -> None:
    if sum(megabytes) > _MOST_UNZIPPED_MEGABYTES or max(megabytes, default=0) > MAX_MEGABYTES:
        raise ValueError(
            f"{path} is {sum(megabytes):,.0f} MB unzipped; the limit is "
            f"{_MOST_UNZIPPED_MEGABYTES:,} MB, and {MAX_MEGABYTES:,} MB for one sample."
        )


def _read(archive: ZipFile, member: ZipInfo) -> Any:
    from zstandard import ZstdDecompressor

    if member.compress_type != _ZSTANDARD:
        return json.loads(archive.read(member))
    # Described as uncompressed and without a checksum, the member's bytes are given as they are.
    raw = copy(member)
    raw.compress_type, raw.file_size = ZIP_STORED, member.compress_size
    del raw.CRC
    reader = ZstdDecompressor().stream_reader(archive.read(raw), read_across_frames=True)
    content = reader.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise BadZipFile(f"{member.filename} does not match its checksum")
    return json.loads(content)
