"""Numbers as chat models and documents write them, brought to one plain form."""

import re
import unicodedata

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISED = str.maketrans("-−+0123456789", "⁻⁻⁺" + _SUPERSCRIPTS)
_LOWERED = str.maketrans("⁻⁺" + _SUPERSCRIPTS, "-+0123456789")
_LATEX = {
    **{r"\times": "×", r"\cdot": "·", r"\pm": "±", r"\approx": "≈", r"\%": "%", r"\$": "$"},
    **{r"\geq": "≥", r"\ge": "≥", r"\leq": "≤", r"\le": "≤", r"\neq": "≠", r"\mu": "µ"},
    **{r"^\circ": "°", r"^{\circ}": "°", "{,}": ",", r"\,": "\u202f", r"\;": " ", "\\ ": " "},
    **{r"\sqrt": "√", r"\pi": "π", r"\ln": "ln", r"\log": "log"},
    **dict.fromkeys([r"\!", r"\(", r"\)", r"\[", r"\]"], ""),
}
_LATEX_SIGN = re.compile(
    "|".join(re.escape(sign) + "(?![a-z])" * sign[-1].isalpha() for sign in _LATEX)
)
_LATEX_STYLE = re.compile(r"\\(?:boxed|text|textbf|mathrm|mathbf)\{((?:[^{}]|\{[^{}]*\}){0,200})\}")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]{1,50})\}\{([^{}]{1,50})\}")
# As in Markdown, a mark touches what it encloses. So "$5 or $6" and "2 * 3 * 4" keep theirs.
_MARKED = re.compile(r"(?<![A-Za-z\d*\\])(\*{1,3}|`|__|\${1,2})(?=\S)(.{1,200}?)(?<=\S)\1(?!\d)")
_MINUS = re.compile(
    r"(?i)(?<![\w)%])(?<!\d )(?<!plus or )(?:[−–‑]|(?:minus|negative) )(?=[$€£]?\d)"
)
_POWER = re.compile(rf"(?<=\d)[⁻⁺]?[{_SUPERSCRIPTS}]+")
_FRACTION = re.compile(r"(?:(\d{1,9}) ?)?([¼-¾⅐-⅞])")
# After "is", or alone, "[12, 80]" is an answer, and not a reference to a source.
CITATION = re.compile(
    r"(?<!\bis )(?<!\bwas )(?<!\bare )(?<!= )(?<!\bCI )(?<!interval )(?<!range )"
    r"(?!\A\[[^]]*\]\W*\Z)\[\d{1,3}(?:[,–-] ?\d{1,3})*\]"
    r"|【\d{1,3}】|\[\^\d{1,3}\]"
    r"|[\[(](?i:source|doc|document|passage|ref)s? ?\d{1,3}(?:, ?\d{1,3})*[\])]"
)


def plain_notation(text: str) -> str:
    """Without the marks of Markdown and LaTeX, and with 10⁶ as 10^6, which NFKC would make 106."""
    text = _LATEX_FRACTION.sub(r"\1/\2", text)
    for _ in range(2):  # One mark may enclose another.
        text = _LATEX_STYLE.sub(r"\1", _MARKED.sub(r"\2", text))
    text = _MINUS.sub("-", _LATEX_SIGN.sub(lambda sign: _LATEX[sign[0]], text))
    text = _POWER.sub(lambda power: "^" + power[0].translate(_LOWERED), text)
    return _FRACTION.sub(lambda f: f"{int(f[1] or 0) + unicodedata.numeric(f[2]):.12g}", text)


def raised(text: str) -> str:
    """A whole number as a superscript. Other text, such as the end of "1st", stays."""
    is_whole = re.fullmatch(r"[-−+]?[0-9]+", text)
    return text.translate(_RAISED) if is_whole else text
