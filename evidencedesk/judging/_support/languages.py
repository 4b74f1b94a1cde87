"""What the support check knows about particular languages. Everything else works in any."""

import unicodedata

import regex


def _listed(words: str) -> list[str]:
    return unicodedata.normalize("NFKC", words).casefold().split()


def _either(words: str) -> str:
    return "|".join(_listed(words))


# Words that come before what they deny.
_BEFORE = {
    "English": "not no never none nobody nothing nowhere neither nor cannot without non",
    "Spanish, Portuguese, Italian": "nunca jamás ningún ninguna ninguno nadie tampoco não nenhum "
    "nenhuma nessun nessuno nessuna senza",
    "French": "pas jamais aucun aucune sans",
    "German": "nicht kein keine keinen keinem keiner keines nie niemals ohne",
    "Dutch": "niet geen nooit",
    "Swedish, Danish, Norwegian": "inte ikke aldrig aldri",
    "Russian, Ukrainian": "не нет без никогда немає ніколи",
    "Greek": "δεν μην χωρίς",
    "Romanian": "nu fără",
    "Vietnamese": "không chưa chẳng",
    "Indonesian": "tidak bukan belum tanpa",
    "Arabic": "لا لم لن ليس ليست ولا ولم ولن وليس بدون",
    "Hebrew": "לא אין אינו אינה ללא",
    "Hindi": "बिना",
}
# Words that come after it.
_AFTER = {"Hindi": "नहीं नही", "Bangla": "না নয় নেই নাই নন নি", "Turkish": "değil değildir yok yoktur"}

DENIES_NEXT = (
    rf"\b(?!not (?:only|just)\b|no\. ?\d)(?:{_either(' '.join(_BEFORE.values()))})\b"
    r"|\b(?:\p{Latin}+ ?)?n ?['’] ?t\b(?<=\b(?:do|does|did|is|are|was|were|ca|wo|has|have|had"
    r"|would|should|could|must|need|ai) ?n ?['’] ?t)"
    r"|不(?![仅僅但过過久断斷同少管])|[没沒]有?|[无無](?![论論线線数數])|未(?![来來])|[并並]非|ไม่"
)
BANGLA_DENIAL = _either("(?<=ে|য়|েন)নি")  # an ending: করেনি, হয়নি
DENIES_LAST = (
    rf"\b(?:{_either(' '.join(_AFTER.values()))})\b|(?<!\bতি|\bযি){BANGLA_DENIAL}\b"
    r"|ません|なかっ|ない|않|없|못|아니|아닙"
)
DENYING_PREFIXES = ("un", "in", "im", "ir", "il", "dis", "non")
# The scripts of those languages. In any other, the check says that it could not see a negation.
UNKNOWN_SCRIPT = regex.compile(
    r"[\p{L}--[\p{Latin}\p{Common}\p{Cyrillic}\p{Greek}\p{Arabic}\p{Hebrew}\p{Devanagari}"
    r"\p{Bengali}\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]",
    regex.V1,
)

YES = _either("yes yeah yep sí sim oui ja да evet نعم हाँ हां হ্যাঁ 是 是的 对 はい 네 예")
NO = "not really|" + _either("no nope não non nein nee нет hayır لا नहीं না 不 不是 否 いいえ 아니요")

CLAUSE_WORDS = _either("and but or while whereas although though however because which unless")
ABBREVIATIONS = _either("mr mrs ms dr prof st jr sr vs etc approx inc ltd co fig")

# English words that claim nothing by themselves. "I" and "my" are not here: they make a claim
# about the speaker.
FUNCTION_WORDS = frozenset(
    _listed(
        """a about also am an are as at be been being by can could d did do does for from had has
        have having he her here hers him his how if in into is it its ll m may must of on re s she
        shall should so such than that the their them then there these they this those to ve was
        well were what when where who whom whose why will with would you your
        absolutely actually certainly indeed oh ok okay really sure yeah yep yes"""
    )
)
# How an answer points at its source, which the source does not itself say.
_SOURCE = r"the (?:\w+ )?(?:passages?|texts?|documents?|context|sources?|articles?|information)"
FRAMING = regex.compile(
    rf"\b(?:according to|based on) {_SOURCE}(?: provided| given)?"
    r"|\b(?:according to|based on) (?:passage|document|source) \d+|\(?\[(?:source|link)\]\(\S+\)"
    rf"|\b{_SOURCE} (?:says?|states?|mentions?)\b|\bthe answer is\b|^\W*answer:"
    r"|\(sources?: ?[^\s()]+(?:, [^\s()]+)*\)"
    r"|(?<=\n)[#* ]*+sources?:[* ]*+\S*+(?:\n[-*\d. ]*+\S++)*+\s*$",
    regex.IGNORECASE,
)
MONTHS = _listed(
    "january february march april may june july august september october november december"
)
SYMBOLS = {"%": "percent", "٪": "percent", "$": "dollar", "€": "euro", "£": "pound"}
