"""Sheets as tasks, and the scorers for text. Every question here is constructed."""

import json
import random
from collections import Counter
from functools import partial

import pytest

from evidencedesk import Run, Spec, evaluate, scorers
from evidencedesk.tasks import sheet_task


def passes(scorer, answer, truth, **tolerances):
    (check,) = scorer(answer, truth, Spec("s", 1, "", str, tolerances)).values()
    return check[0] if isinstance(check, tuple) else check


SPAM = partial(scorers.choice, options=["spam", "not spam", "unsure"])
VERDICTS = {
    scorers.exact: (
        [
            ("tokyo.", "Tokyo"),
            ("The U.S.", "US"),
            ("১৯৭১", "1971"),
            ("东京。", "东京"),
            ("1,000", 1000),
            ("Ｔokyo", ["Edo", "Tokyo"]),
            ("well-known", "well known"),
            ("A", "a"),
            ("+", "+"),
            ("10^2", "10²"),
            (r"$\boxed{12}$", 12),
        ],
        [
            ("-5", "5"),
            ("3.5", "35"),
            ("C++", "C"),
            ("$5", "5%"),
            ("1 2", "12"),
            ("vitamin", "vitamin A"),
            ("Tokyo or Kyoto", "Tokyo"),
            ("কাল", "কল"),
            ("the", "a"),
            ("?", "+"),
            (".5", "5"),
            ("102", "10²"),
            ("2", "√2"),
            ("5%", "5‰"),
        ],
    ),
    scorers.contains: (
        [
            ("It is Tokyo, I think", "tokyo"),
            ("首都是东京市", "东京"),
            ("Kyoto or Tokyo", "Tokyo"),
            ("It costs $1,200.00.", "$1200"),
            ("서울입니다", "서울"),
        ],
        [
            ("1945", "94"),
            ("Tokyoite", "Tokyo"),
            ("3.14", "3"),
            ("nothing", "no"),
            ("It is €12", "$12"),
            ("**12** miles", "12 km"),
            ("12 million", "12"),
        ],
    ),
    scorers.number: (
        [
            ("About 1,500 km.", "1500"),
            ("3,5", 3.5),
            ("−2", -2),
            ("9.8 m/s^2", "9.8"),
            ("৪২", 42),
            ("1/2", "0.5"),
            ("1e3", 1000),
            ("7. Yes, 7.0", 7),
            ("CO2 is at 420 ppm", "420 ppm"),
            ("1,500,000", "1.5 million"),
            ("3万", 30000),
            ("5千米", 5),
            ("3×10⁸ m/s", "3 x 10^8"),
            ("2 × 10⁻³", "0.002"),
            ("M7.1", 7.1),
            ("12 kilometres", "12 km"),
            ("12", "12 km"),
            ("depth -> 12", 12),
            ("**12** million", 12_000_000),
            ("12k", 12_000),
            ("$1.5M", 1_500_000),
            (r"$\boxed{\frac{1}{2}}$", 0.5),
            *((spaced, 1200) for spaced in [r"1\,200", r"$1,\!200$"]),
            *((cited, 12) for cited in ["12 [Source 1]", "12【1】", "12[^1]"]),
            *((marked, 12) for marked in ["<answer>12</answer>", "It is:\n\n> **12**"]),
            ("The angles add up to 180 degrees.", 180),
            ("minus 12", -12),
            ("–12 °C", "-12 degrees Celsius"),
            ("2½", 2.5),
            ("It is 12 [1].", 12),
            ("[12]", 12),
            ("The answer is [12]", 12),
            (r"$1.5 \times 10^{-3}$", 0.0015),
            (r"\(1{,}200\,\text{km}\)", "1200 km"),
            ("$12$", "12 km"),
            ("10⁶", 1e6),
            ("2**10", 1024),
            ("5 micrograms", "5 μg"),
            ("12 mm per year", "12 mm/yr"),
            ("12 mm", "12 mm/yr"),
            ("12 km/h", "12 kph"),
            ("There are 12, and more are planned.", 12),
        ],
        [
            ("3 or 4", 3),
            ("3-4", 3),
            ("1,2,3", 1.2),
            ("three", 3),
            ("-3", 3),
            ("3.01", 3),
            ("12 million", 12),
            ("1.5 billion", "1.5 million"),
            ("12 m", "12 km"),
            ("40 °F", "40 °C"),
            ("not 12", 12),
            ("It isn't 12", 12),
            ("more than $12", 12),
            ("<12", 12),
            *((bound, 12) for bound in ["12 or more", "12 km or less.", "12 at most", "12+"]),
            *((bound, 12) for bound in ["exceeds 12", "more than about 12", r"$\geq 12$"]),
            ("greater than or equal to 12", 12),
            ("I don't think it's 12", 12),
            ("I could not find it [1].", 1),
            ("10^6", 10),
            *((formula, 2) for formula in [r"$\sqrt{2}$", r"$2\pi$", r"\frac{\pi}{2}", r"$\ln 2$"]),
            ("$1.5B", 1.5),
            ("5 kN", "5 N"),
            ("> 12", 12),
            ("9^999 or 0^-1", 9),
            *(
                (miles, "12 km")
                for miles in ["**12** miles", r"\boxed{12} miles", "a 12-mile walk"]
            ),
            *(
                ("5 " + one, "5 " + other)
                for one, other in [("µg", "mg"), ("nm", "µm"), ("L", "mL")]
            ),
            *(
                ("5 " + one, "5 " + other)
                for one, other in [("K", "°C"), ("m²", "m"), ("MPa", "kPa")]
            ),
            ("12 mm/day", "12 mm/yr"),
        ],
    ),
    scorers.choice: (
        [
            ("B", "B"),
            ("(b)", "B"),
            ("I think it is B.", "B"),
            ("答案是B", "b"),
            ("Yes!", "yes"),
            ("Yes, no doubt", "yes"),
            ("no it is not", "no"),
            ("Not sure, but B", "B"),
            ("The answer is B, not C.", "B"),
            ("Not C. The answer is **B**.", "B"),
            ("A good question. The answer is B.", "B"),
            ("A is right", "A"),
            ("The answer is B. Options A, C, and D are incorrect.", "B"),
            ("After ruling out A, C and D, the answer is B.", "B"),
            ("B rather than C", "B"),
            ("A seems best", "A"),
        ],
        [
            ("A or B", "B"),
            ("B or c", "B"),
            ("Bee", "B"),
            ("Not B", "B"),
            ("It can't be (B)", "B"),
            ("B is wrong", "B"),
            ("I have no idea", "no"),
            ("I cannot say yes", "yes"),
            ("yes and no", "yes"),
            ("C", "B"),
            ("not true", "true"),
            ("a) b) c)", "B"),
            ("A good question! I do not know.", "A"),
            ("I don't think it is B", "B"),
            ("Anything but B", "B"),
            ("B and C are wrong", "B"),
            ("I would rule out B.", "B"),
            ("It is not A or B", "B"),
            ("I cannot choose A, B", "B"),
            ("not A, C or B", "B"),
            ("I cannot say yes or no", "no"),
        ],
    ),
    SPAM: (
        [("Not spam.", "not spam"), ("it is spam", "spam")],
        [("not spam", "spam"), ("spam, or unsure", "spam"), ("ham", "spam")],
    ),
}


@pytest.mark.parametrize("scorer", VERDICTS)
def test_verdicts(scorer):
    right, wrong = VERDICTS[scorer]
    assert [pair for pair in right if not passes(scorer, *pair)] == []
    assert [pair for pair in wrong if passes(scorer, *pair)] == []


@pytest.mark.parametrize(
    ("tolerance", "edge", "past"), [(0.1, "1.1", "1.11"), ("5%", "0.95", "0.94")]
)
def test_a_tolerance_includes_its_edge(tolerance, edge, past):
    assert passes(scorers.number, edge, 1, number=tolerance)
    assert not passes(scorers.number, past, 1, number=tolerance)


def test_f1_is_the_harmonic_mean_of_precision_and_recall():
    rng = random.Random(0)
    for _ in range(200):
        one, two = (rng.choices(["red", "sea", "fault", "rift"], k=rng.randint(1, 6)) for _ in "12")
        shared = sum((Counter(one) & Counter(two)).values())
        expected = shared and 2 / (len(one) / shared + len(two) / shared)
        assert scorers.token_f1(" ".join(one), " ".join(two)) == pytest.approx(expected)
    assert passes(scorers.f1, "red sea rift", "the Red Sea")
    assert not passes(scorers.f1, "red sea rift", "the Red Sea", f1=0.9)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qa.csv", "question,answer\nCapital of Japan?,Tokyo\nNone?,NA\n"),
        (
            "qa.csv",
            "\ufeffMy quiz\r\n\r\nQuestion; Ground Truth\r\nCapital of Japan?;Tokyo\r\nNone?;NA",
        ),
        (
            "qa.jsonl",
            '{"question": "Capital of Japan?", "truth": "Tokyo"}\n'
            '{"question": "None?", "truth": "NA"}',
        ),
    ],
)
def test_a_sheet_runs_however_it_was_saved(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    run = evaluate(sheet_task(tmp_path / name), lambda q: "Tokyo" if "Japan" in q else "na")
    assert run.trial_scores() == {"q1": [True], "q2": [True]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("question,answer,expected\na,b,c", {}, "could be the truth. Name it with --truth"),
        ("frage,antwort\na,b", {}, "--input and --truth"),
        ("question,answer\na,b", {"truth": "gold"}, "no column is headed 'gold'"),
        ("question,answer\na,b\nc,", {}, "line 3: answer is empty"),
        ("id,question,answer\n1,a,b\n1,c,d", {}, "line 3: the id 1 is used twice"),
        ("question,answer\na,many", {"scorer": "number"}, "line 2: .* one number"),
        ("question;answer\na;1,500", {"scorer": "number"}, "thousands or a decimal"),
        ("question,answer\na,1", {"tolerance": 1}, "would ignore it"),
        ("question,answer\na,1", {"scorer": "number", "tolerance": "-1"}, "A tolerance is"),
        ("question;answer\na;1,500 km", {"scorer": "number"}, "thousands or a decimal"),
        ("question;answer\na;3,5\nb;1.200", {"scorer": "number"}, "line 3: .* 1200 or as 1.2000"),
        ('question,answer\na,"2,5"\nb,"1,325"', {"scorer": "number"}, "line 3: .* or a decimal"),
        ("question,A,B,answer\na,x,y,C", {"scorer": "choice"}, "line 2: .* letter: A, B"),
        ("question,A,B,answer\na,x,y,1", {"scorer": "choice"}, "not clearly one of the options"),
        ("question,answer\na,#DIV/0!", {"scorer": "number"}, "line 2: .* a formula that failed"),
        ("question,answer\n", {}, "no questions"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, options, message):
    (tmp_path / "qa.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        sheet_task(tmp_path / "qa.csv", **options)


def test_options_go_under_the_question_and_other_columns_are_named(tmp_path):
    (tmp_path / "qa.csv").write_text('id,question,A,B,answer,tags,page\nx,Sky?,red,blue,B,"a, b",3')
    (case,) = sheet_task(tmp_path / "qa.csv", "choice").cases
    assert (case.id, case.input, case.tags) == ("x", "Sky?\nA. red\nB. blue", ["a", "b"])
    assert case.params == {"page": "3"}
    (case,) = sheet_task(tmp_path / "qa.csv", input=["question", "page"]).cases
    assert case.input == {"question": "Sky?", "page": "3"}


@pytest.mark.parametrize("truth", ["B", "rome", "B) Rome"])
@pytest.mark.parametrize(
    "options", [("A,B,C", "Paris,Rome,Vitamin D"), ("choices", "Paris | Rome | Vitamin D")]
)
def test_an_option_is_named_by_its_letter_or_its_text(tmp_path, options, truth):
    rows = f"question,{options[0]},answer\nx,{options[1]},{truth}\ny,{options[1]},C"
    (tmp_path / "qa.csv").write_text(rows)
    task = sheet_task(tmp_path / "qa.csv", "choice")
    verdicts = {
        **dict.fromkeys(["B", "Rome", "It is Rome.", "B. Rome"], (True, False)),
        **dict.fromkeys(["C. Vitamin D", "Vitamin D"], (False, True)),
        **dict.fromkeys(["Paris or Rome", "Not Rome", "A. Paris B. Rome"], (False, False)),
    }
    for answer, expected in verdicts.items():
        run = evaluate(task, lambda question, answer=answer: answer)
        assert tuple(row.passed for row in run.rows) == expected, answer


def test_a_letter_with_another_options_text_names_both():
    choice = partial(scorers.choice, input="Which?\nA. clay\nB. silt\nC. sand")
    assert passes(choice, "B) silt", "B") and not passes(choice, "B) sand", "B")
    assert not passes(choice, "Clay. Option B is too coarse.", "B")
    assert passes(choice, "Silt. It melts at 1,900 K.", "B")
    assert passes(choice, "B. X-rays show it, at 10 N.", "B")


def test_any_scorer_shows_the_options_when_the_truth_is_one_of_their_letters(tmp_path):
    (tmp_path / "qa.csv").write_text("question,a,b,answer\nSky?,red,blue,B\nSum?,1,2,3")
    sky, total = sheet_task(tmp_path / "qa.csv").cases
    assert (sky.input, total.input) == ("Sky?\nA. red\nB. blue", "Sum?")
    assert total.params == {"a": "1", "b": "2"}


def test_run_then_rescore_from_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qa.csv").write_text("frage,antwort\nTwo and two?,4\n")
    (tmp_path / "sheet_agent.py").write_text("def agent(question): return 'It is 4.2'")
    sheet = "qa.csv", "--input", "frage", "--truth", "antwort"
    ran = cli("run", *sheet, "--agent", "sheet_agent.py", "--name", "first", "--out", "a.json")
    assert (ran.code, Run.load("a.json").outcomes) == (0, {"wrong": 1})
    again = cli("rescore", "a.json", *sheet, "--scorer", "number", "--tolerance", "5%", "--json")
    new = Run.from_dict(json.loads(again.out))
    assert (new.name, new.outcomes, new.rows[0].notes) == (
        "first",
        {"pass": 1},
        {"number": "off by 0.2"},
    )
    assert cli("rescore", "a.json", *sheet, "--out", "a.json").code == 2
