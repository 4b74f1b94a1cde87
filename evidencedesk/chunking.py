"""Read a folder of documents and cut each into passages that can be retrieved and cited."""

import errno
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from evidencedesk._common.files import StrPath, read_text

__all__ = ["Chunk", "Document", "chunk_corpus", "chunk_documents", "load_documents"]

SUFFIXES = (".md", ".markdown", ".txt")
STATUSES = ("current", "superseded")
MAX_MEGABYTES = 50
PARAGRAPH_CHARACTERS = 1500
FIXED_CHARACTERS = 240

_OPENING = re.compile(r"\s*^(---+|\+\+\+)[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^(---+|\.\.\.)[ \t]*$", re.MULTILINE)
_HEADINGS = re.compile(r"(#{1,6} .*\n?|.+\n(=+|-+)(\n|$))+")
_SENTENCE_END = re.compile(r"(?s).*([.!?।؟]\s|[。！？\n])")
_WORD_END = re.compile(r"(?s).*\s")


@dataclass(frozen=True)
class Document:
    """`metadata` is the front matter, in lower-case keys. It always holds `status`."""

    id: str
    text: str
    metadata: Mapping[str, str] = field(default_factory=lambda: {"status": "current"})


@dataclass(frozen=True)
class Chunk:
    """A passage, with the id `<doc_id>:c<n>` and its document's metadata."""

    id: str
    doc_id: str
    text: str
    metadata: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def title(self) -> str:
        return self.metadata.get("title", "")

    @property
    def status(self) -> str:
        return self.metadata.get("status", "current")


def chunk_corpus(folder: StrPath, strategy: str = "paragraph") -> list[Chunk]:
    """The chunks of every document under `folder`, by "paragraph" or of a "fixed" length."""
    return chunk_documents(load_documents(folder), strategy)


def chunk_documents(documents: Iterable[Document], strategy: str = "paragraph") -> list[Chunk]:
    splitters = {"paragraph": _paragraphs, "fixed": _windows}
    if strategy not in splitters:
        raise ValueError(f"The strategy must be 'paragraph' or 'fixed', not {strategy!r}.")
    return [
        Chunk(f"{document.id}:c{number}", document.id, text, document.metadata)
        for document in documents
        for number, text in enumerate(splitters[strategy](document.text))
    ]


def _paragraphs(text: str) -> Iterator[str]:
    """A heading says nothing alone, so it stays with the paragraph below it."""
    held: list[str] = []
    for block in filter(None, map(str.strip, re.split(r"\n\s*\n", text))):
        held.append(block)
        if not _HEADINGS.fullmatch(block[:PARAGRAPH_CHARACTERS]):
            yield from _cut("\n".join(held), PARAGRAPH_CHARACTERS, _SENTENCE_END, _WORD_END)
            held = []
    yield from _cut("\n".join(held), PARAGRAPH_CHARACTERS, _SENTENCE_END, _WORD_END)


def _windows(text: str) -> Iterator[str]:
    return _cut(" ".join(text.split()), FIXED_CHARACTERS, _WORD_END)


def _cut(text: str, limit: int, *boundaries: re.Pattern[str]) -> Iterator[str]:
    """Pieces of at most `limit` characters, ending at the first kind of boundary that is near."""
    start = 0
    while start < len(text):
        end = start + limit
        if end < len(text):
            found = (boundary.match(text, start + limit // 2, end) for boundary in boundaries)
            end = next((match.end() for match in found if match), end)
        if piece := text[start:end].strip():
            yield piece
        start = end


def load_documents(folder: StrPath) -> list[Document]:
    """Every Markdown or text file under `folder`, in order of id. Hidden files are passed over."""
    paths: dict[str, Path] = {}
    documents = []
    for path in visible_files(folder):
        if path.suffix.lower() in SUFFIXES:
            document = _read_document(path)
            if document.id in paths:
                raise ValueError(
                    f"{paths[document.id]} and {path} have the same id, {document.id!r}. "
                    "Give one of them another `id` in its front matter."
                )
            paths[document.id] = path
            documents.append(document)
    if not documents:
        raise ValueError(f"{folder} holds no documents ({', '.join(SUFFIXES)}).")
    return sorted(documents, key=lambda document: document.id)


def visible_files(folder: StrPath) -> list[Path]:
    root = Path(folder)
    if not root.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(folder))
    if not root.is_dir():
        raise ValueError(f"{folder} is a file. Give the folder that holds the documents.")
    return [
        path
        for path in sorted(root.rglob("*"))
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(root).parts)
    ]


def _read_document(path: Path) -> Document:
    text = read_text(path, MAX_MEGABYTES)
    metadata = {"status": "current"}
    if opening := _OPENING.match(text):
        line = text.count("\n", 0, opening.end())
        closing = _CLOSING.search(text, opening.end())
        if opening[1] == "+++" or not closing:
            raise ValueError(f"{path}, line {line}: front matter must open and close with `---`.")
        metadata |= _front_matter(text[opening.end() : closing.start()], path, line + 1)
        text = text[closing.end() :]
    # macOS can hand back a file's name decomposed; a case file will spell it composed.
    doc_id = unicodedata.normalize("NFC", metadata.pop("id", path.stem))
    return Document(doc_id, text.strip(), metadata)


def _front_matter(text: str, path: Path, first_line: int) -> dict[str, str]:
    """Values stay as typed (`id: 007` is not 7). Lists and tables are not kept."""

    def fault(mark: yaml.Mark | None, problem: str) -> ValueError:
        return ValueError(f"{path}, line {first_line + (mark.line if mark else 0)}: {problem}.")

    try:
        # Loading finds what composing lets through, such as an unfilled {{placeholder}}.
        yaml.load(text, yaml.BaseLoader)
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = getattr(error, "problem", "unreadable")
        raise fault(
            getattr(error, "problem_mark", None),
            f"the front matter is not valid YAML ({cause}). Quote a value that holds : or {{",
        ) from None
    if root is None:
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise fault(None, "the front matter must be `name: value` lines, with a space after `:`")

    found: dict[str, str] = {}
    for name, node in root.value:
        key = name.value.strip().casefold()
        value = node.value.strip() if isinstance(node, yaml.ScalarNode) else None
        if key in found:
            raise fault(name.start_mark, f"`{key}` is given twice")
        if key == "status" and (value := (value or "").casefold()) not in STATUSES:
            raise fault(name.start_mark, f"status must be current or superseded, not {value!r}")
        if key == "id" and not (value and value.isprintable()):
            raise fault(name.start_mark, "id must be one line of text")
        if value is not None:
            found[key] = value
    return found
