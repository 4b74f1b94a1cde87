import pytest

from evidencedesk import chunking
from evidencedesk.chunking import chunk_corpus


@pytest.fixture
def chunks_of(tmp_path):
    def save_and_chunk(files, strategy="paragraph"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return chunk_corpus(tmp_path, strategy)

    return save_and_chunk


def test_paragraphs_are_numbered_from_zero_under_the_documents_id(chunks_of):
    files = {
        "a.md": "---\nid: 007\ntitle: Hours\n---\n# Weekdays\n\nNine.\n \nTen.\n",
        "more/b.TXT": "Closed.",
        "empty.md": "",
        ".hidden.md": "No.",
    }
    chunks = chunks_of(files)
    assert [(c.id, c.text) for c in chunks] == [
        ("007:c0", "# Weekdays\nNine."),
        ("007:c1", "Ten."),
        ("b:c0", "Closed."),
    ]
    assert (chunks[0].doc_id, chunks[0].title, chunks[0].status) == ("007", "Hours", "current")


@pytest.mark.parametrize("strategy", ["paragraph", "fixed"])
@pytest.mark.parametrize(
    "text", ["A short sentence. " * 400, "没有空格" * 2000, "one\n\ntwo " * 99]
)
def test_no_text_is_lost_and_no_chunk_is_huge(chunks_of, strategy, text):
    chunks = chunks_of({"a.md": text}, strategy)
    assert "".join("".join(c.text.split()) for c in chunks) == "".join(text.split())
    assert max(len(c.text) for c in chunks) <= chunking.PARAGRAPH_CHARACTERS


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\nstatus: superseded\n---\nOld.",
        "---\r\nstatus: superseded\r\n---\r\nOld.",
        "---\rstatus: superseded\r---\rOld.",
        "\n--- \nStatus: Superseded\n---\nOld.",
        '---\nSTATUS: " superseded"  # since May\n...\nOld.',
    ],
)
def test_superseded_survives_every_way_of_saving(chunks_of, text):
    assert [(c.status, c.text) for c in chunks_of({"a.md": text})] == [("superseded", "Old.")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\ntitle: x\nstatus: old\n---\nx", "line 3: status must be current or superseded"),
        ("---\nyear: {{date}}\n---\nx", "line 2: the front matter is not valid YAML"),
        ("---\nstatus:superseded\n---\nx", "with a space after"),
        ("---\nstatus: superseded\nx", "must open and close"),
        ("---\nstatus: current\nStatus: superseded\n---\nx", "given twice"),
        ("café".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_document_is_named(chunks_of, text, message):
    with pytest.raises(ValueError, match=rf"bad\.md.*{message}"):
        chunks_of({"bad.md": text})


def test_a_shared_id_names_both_files(chunks_of):
    with pytest.raises(ValueError, match=r"a\.md and .*b\.md have the same id"):
        chunks_of({"a.md": "x", "b.md": "---\nid: a\n---\ny"})


def test_a_huge_document_is_refused(chunks_of, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_MEGABYTES", 0.001)
    with pytest.raises(ValueError, match="the limit is"):
        chunks_of({"a.md": "x" * 2000})
