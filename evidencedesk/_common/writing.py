"""What the index, the scorers and the support check all need to know about written words."""

import threading

import snowballstemmer

# The insides of character classes, for the `regex` library.
SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}"
# Scripts that put no space between words, and Korean, which joins its particles to them.
UNSPACED = SYLLABIC + r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Joiners, soft hyphens, the dot that folding leaves on Turkish İ, and the vowel points that
# Hebrew and Arabic writers may omit: none changes which word is meant.
OPTIONAL_MARKS = r"\p{Cf}\u0307\u0640\u064b-\u0652\u05b0-\u05bd\u05c1\u05c2"

_local = threading.local()


def english_stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = snowballstemmer.stemmer("english")  # A stemmer is not thread-safe.
    return str(_local.stemmer.stemWord(word))
