"""The sentences here are constructed, and model-written."""

import csv
import os
import random
import sys

import pytest

from evidencedesk.judging import EntailmentModel, cohens_kappa, support

POLICY = [
    "Customers may return an unused item within 30 days of delivery for a full refund. "
    "Gift cards are not refundable. The warranty lasts 90 days and covers parts.",
    "Our head office is in Tokyo. It opened in 1998 and has 1,200 staff. Shipping costs $4.50.",
]
CHINESE = "顾客可以在收货后30天内退货。礼品卡不能退款。公司总部位于东京。"
BANGLA = "ক্রেতা ৩০ দিনের মধ্যে পণ্য ফেরত দিতে পারেন। উপহার কার্ড ফেরত নেওয়া হয় না। দাম বাড়েনি।"
ARABIC = "يمكن إرجاع المنتج خلال ٣٠ يوما. لا يمكن استرداد بطاقات الهدايا."
JAPANESE = "商品は30日以内に返品できます。ギフトカードは返金できません。"
RUSSIAN = "Товар можно вернуть в течение 30 дней. Подарочные карты не возвращаются."
GERMAN = "Die Ware kann innerhalb von 30 Tagen zurückgegeben werden. Gutscheine verfallen nicht."
THAI = "ลูกค้าสามารถคืนสินค้าได้ภายใน ๓๐ วัน บัตรของขวัญไม่สามารถคืนเงินได้"


@pytest.mark.parametrize(
    ("answer", "passages"),
    [
        ("Tokyo", POLICY),
        ("30 days", POLICY),
        ("Thirty days.", POLICY),
        ("You have 30 days.", POLICY),
        ("1200 staff", POLICY),
        ("4.5 dollars", POLICY),
        ("According to the passage, the warranty lasts 90 days [2] [policy.md#1].", POLICY),
        ("No, gift cards aren't refundable.", POLICY),
        ("Gift cards cannot be refunded.", POLICY),
        ("1. The office is in **Tokyo**.\n2. It opened in 1998.", POLICY),
        ("An unused item can be returned for a full refund.", POLICY),
        ("He died in 1977 and was born in 1935.", "He was born in 1935 and died in 1977."),
        ("The water is not safe.", "The water is unsafe."),
        ("It sells books.", "It not only sells books but also lends them."),
        ("2.5 million people", "It has 2,500,000 people."),
        ("Brasilia", "The capital is Brasília."),
        ("WHO", "The WHO sets the limit."),
        ("THE OFFICE IS IN TOKYO", POLICY),
        ("东京", CHINESE),
        ("三十天", CHINESE),
        ("礼品卡不能退款。", CHINESE),
        ("30 দিন", BANGLA),
        ("উপহার কার্ড ফেরত নেওয়া হয় না।", BANGLA),
        ("30 يوما", ARABIC),
        ("30日以内に返品できます。", JAPANESE),
        ("Подарочные карты не возвращаются", RUSSIAN),
        ("คืนสินค้าได้ภายใน 30 วัน", THAI),
    ],
)
def test_a_supported_answer_passes(answer, passages):
    found = support(answer, passages)
    assert found.ok, found.reason
    assert found


@pytest.mark.parametrize(
    ("answer", "passages", "named"),
    [
        ("The moon is made of cheese.", POLICY, "moon, made, cheese"),
        ("Osaka", POLICY, "Osaka"),
        (POLICY[0] + " The moon is cheese.", POLICY, '"The moon is cheese."'),
        ("Our head office opened in Osaka in 1998.", POLICY, 'name "Osaka"'),
        ("60 days", POLICY, "figure 60"),
        ("3 days", POLICY, "figure 3"),
        ("Shipping costs $45.0.", POLICY, "figure 45.0"),
        ("Customers may return an unused item within sixty days.", POLICY, "figure sixty"),
        ("Customers may return an unused item within 90 days.", POLICY, "30 where the answer"),
        ("Customers may return an unused item within 30 weeks.", POLICY, "another unit"),
        ("The station moved 52 mm east.", "The station moved -52 mm east.", "figure 52"),
        ("It has 2 billion people.", "It has 2 million people.", "figure 2 billion"),
        ("Gift cards are refundable.", POLICY, 'drops a negation, "not"'),
        ("The warranty doesn't cover parts.", POLICY, "adds a negation"),
        ("The warranty never covers parts.", POLICY, "adds a negation"),
        ("The old town's tap water is safe.", "The old town's tap water is unsafe.", "unsafe"),
        ("Customers may return an unused item within one day.", POLICY, "figure one"),
        ("Shipping costs €4.50.", POLICY, "another unit"),
        ("Vitamin D", "It is rich in vitamin C.", '"D"'),
        ("大阪", CHINESE, "大阪"),
        ("月亮是奶酪做的。", CHINESE, "月亮"),
        ("顾客可以在收货后九十天内退货。", CHINESE, "figure 九十"),
        ("礼品卡能退款。", CHINESE, "drops a negation"),
        ("顾客不可以在收货后30天内退货。", CHINESE, "adds a negation"),
        ("ক্রেতা ৯০ দিনের মধ্যে পণ্য ফেরত দিতে পারেন।", BANGLA, "figure ৯০"),
        ("উপহার কার্ড ফেরত নেওয়া হয়।", BANGLA, "drops a negation"),
        ("দাম বাড়ে।", BANGLA, "drops a negation"),
        ("ক্রেতা ৩০ দিনের মধ্যে পণ্য ফেরত দিতে পারেন না।", BANGLA, "adds a negation"),
        ("يمكن إرجاع المنتج خلال ٩٠ يوما", ARABIC, "figure ٩٠"),
        ("يمكن استرداد بطاقات الهدايا", ARABIC, "drops a negation"),
        ("ギフトカードは返金できます。", JAPANESE, "drops a negation"),
        ("Подарочные карты возвращаются.", RUSSIAN, "drops a negation"),
        ("Gutscheine verfallen.", GERMAN, "drops a negation"),
        ("บัตรของขวัญสามารถคืนเงินได้", THAI, "drops a negation"),
        ("", POLICY, "no claim"),
        ("It is.", POLICY, "no claim"),
        ("Tokyo", [], "no passage"),
        ("Yes.", POLICY, "without the question"),
    ],
)
def test_an_unsupported_answer_fails_and_the_reason_names_the_fault(answer, passages, named):
    found = support(answer, passages)
    assert not found.ok
    assert not found
    assert named in found.reason


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Are gift cards refundable?", "No.", "Yes"),
        ("Does the warranty cover parts?", "Yes.", "No"),
        ("Does the warranty last 60 days?", "No", "Yes, the warranty lasts 60 days."),
        ("Are gift cards refundable?", "No. Shipping costs $4.50.", "Yes. Shipping costs $4.50."),
        ("Does the warranty last 90 days?", "Yes, it covers parts.", "No, it covers parts."),
    ],
)
def test_yes_and_no_are_read_with_the_question(question, right, wrong):
    assert support(right, POLICY, question).ok
    assert not support(wrong, POLICY, question).ok


@pytest.mark.parametrize(
    ("passage", "right", "wrong"),
    [
        ("Add 5 g of salt.", "Add 5g of salt [1].", "Add 5 kg of salt."),
        ("It moves 4 mm/yr.", "It moves **4** mm.", "It moves 4 mm/day."),
        ("The interval is [3, 5].", "[1] The interval is [3, 5].", "The interval is [12, 80]."),
        ("Spin at 300 rpm for 10 minutes.", "10 minutes", "Spin at 10 rpm for 300 minutes."),
        ("It is due on 2024-03-05.", "It is due in 2024.", "It is due on 2024-05-03."),
        ("It is due on 3/5/2024.", "It is due on 3/5/2024.", "It is due on 5/3/2024."),
        ("Store it at –20 °C.", "Store it at -20 °C.", "Store it at 20 °C."),
        ("It landed on July 20, 1969.", "It landed in July 1969.", "It landed on July 21, 1969."),
        ("It landed on 20 July 1969.", "It landed on July 20, 1969.", "It landed in July 1968."),
        (
            "On May 6, 1973, they came, 300 men.",
            "In May 1973, they came.",
            "On May 300, 1973, they came.",
        ),
        ("It boils at 100 °C.", "It boils at 100 degrees Celsius.", "It boils at 100 kelvin."),
        ("The trail is 5 km.", "The trail is 5 kilometres.", "The trail is 5 metres."),
        ("It has 8 legs.", "It has 8 legs [Source 1].\n**Sources:**\n- [1] a.md", "It has 6 legs."),
        ("It has 8 legs.", "According to Passage 1, it has 8 legs.[^1]", "Sources:\n- It has 6."),
        ("Seed 10⁶ cells.", "Seed 10^6 cells.", "Seed 106 cells."),
    ],
)
def test_a_figure_is_read_with_its_unit_sign_and_order(passage, right, wrong):
    assert support(right, passage)
    assert support(wrong, passage).score == 0


def test_the_question_is_no_evidence():
    question = "Is the moon made of cheese?"
    for answer in ("Yes", "No", "The moon is made of cheese."):
        assert not support(answer, POLICY, question).ok


def test_it_says_when_it_cannot_see_a_negation():
    tamil = "பரிசு அட்டைகள் திரும்பப் பெறப்படும்"
    assert "Negation in this script is unknown" in support(tamil, [tamil]).reason
    assert "unknown" not in support("东京", CHINESE).reason


def test_what_is_not_text_is_refused():
    with pytest.raises(ValueError, match="must be text, not dict"):
        support("Tokyo", [{"text": "Tokyo"}])
    with pytest.raises(ValueError, match="1,000,000 for its passages"):
        support("Tokyo", ["Tokyo " * 200_000])


def test_any_text_supports_itself_and_none_raises():
    pieces = " ".join([*POLICY, CHINESE, BANGLA, ARABIC, THAI]).split()
    pieces += ["-", "1.2.3", "9" * 40, "万", "十", "\ud800", "½", "²", "İ", "fİve", "n't", "\n"]
    draw = random.Random(0)
    for _ in range(100):
        text, other = ("Tokyo " + " ".join(draw.choices(pieces, k=12)) for _ in range(2))
        assert support(text, [other, text]).score == 1, text
        assert 0 <= support(text, [other], other).score <= 1


def test_a_second_negation_in_a_clause_is_seen():
    once, twice = "It is a law that does not bind us.", "It is not a law that does not bind us."
    assert "adds a negation" in support(twice, [once]).reason
    assert "drops a negation" in support(once, [twice]).reason


def test_a_model_decides_meaning_but_cannot_excuse_a_figure():
    """The models here are scripted."""
    reworded, swapped = "The warranty includes parts.", "Parts cover the warranty."
    assert not support(reworded, POLICY).ok
    assert support(reworded, POLICY, model=lambda premise, claim: "covers parts" in premise).ok
    assert support(swapped, POLICY).ok
    assert "do not imply" in support(swapped, POLICY, model=lambda premise, claim: 0.01).reason
    assert support("30 days", POLICY, model=lambda premise, claim: 0.01).ok
    assert not support("60 days", POLICY, model=lambda premise, claim: 1).ok


def test_the_model_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"needs torch.*\[entailment\]"):
        EntailmentModel()


@pytest.mark.skipif(
    not os.environ.get("MLGEO_TEST_ENTAILMENT"),
    reason="downloads a model: install the entailment extra and set MLGEO_TEST_ENTAILMENT=1",
)
def test_the_real_model_reads_meaning():
    model = EntailmentModel()
    assert support("The warranty includes parts.", POLICY, model=model).ok
    assert not support("Italy beat Brazil.", ["Brazil beat Italy \ud800."], model=model).ok
    assert 0 <= model("A long passage. " * 400, "It is long.") <= 1


def test_kappa_with_people_on_begins_dev_rows(shared_data):
    with (shared_data / "support" / "begin_dev_wow.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    rows = [row for row in rows if row["begin_label"] != "Generic"]
    people = [row["begin_label"] == "Fully attributable" for row in rows]
    verdicts = [support(row["response"], [row["knowledge"]]).ok for row in rows]
    assert cohens_kappa(people, verdicts) >= 0.78


@pytest.mark.parametrize(
    ("answer", "ok"),
    [
        ("The studio closes at 5 am.", False),
        ("The studio opens at 9 P.M.", False),
        ("The studio closes at 5pm.", True),
        ("The studio opens at 9 AM on Monday.", True),
        ("The studio closes at 5 p.m. (Source: hours:c0)", True),
        ("The studio closes at 5 pm.\nSource: hours:c0", True),
        ("The studio closes at 5 pm (source: the mayor said 12).", False),
    ],
)
def test_a_time_keeps_its_half_of_the_day_and_a_source_is_no_claim(answer, ok):
    passage = "The studio opens at 9 a.m. on Monday. The studio closes at 5 pm."
    assert support(answer, [passage]).ok is ok
