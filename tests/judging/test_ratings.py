import json
import random

import pytest
from sklearn.metrics import cohen_kappa_score

from evidencedesk.judging import agreement, read_ratings

CLEAN = """item,rater,clear,true
1,A,yes,yes
1,B,no,yes
2,A,no,no
2,B,no,no
3,A,yes,yes
3,B,yes,
"""
EXPECTED = {
    "A": {"clear": [1, 0, 1], "true": [1, 0, 1]},
    "B": {"clear": [0, 0, 1], "true": [1, 0, None]},
}
BY_CRITERION = """Item;Criterion;A;B;Notes
1;clear;Y;N;hard, this one
1;true;y;Y
2;clear;n;N
2;true;N;N
3;clear;Y;Y
3;true;Y;n/a
"""


@pytest.fixture
def save(tmp_path):
    def write(text, name="ratings.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Lab 3, ratings\n,,,\n" + CLEAN.replace("\n2,A", "\n\n2,A") + ",,,\n",
        CLEAN.replace("yes", "1").replace("no", "0"),
        CLEAN.replace(",", ";").replace("yes", "1,0").replace("no", "0,0"),
        CLEAN.replace("yes", "TRUE", 2).replace("yes", "Y", 2).replace("no", "No", 2),
        CLEAN.replace("3,B", "3,b"),
        CLEAN.replace("1,B", ",B").replace("2,B", ",B"),
        CLEAN.replace("item,rater", "Item,RATER"),
        CLEAN.replace("3,A", "item,rater,clear,true\n3,A"),
        BY_CRITERION,
        "item,criterion,rater,rating\n"
        + "".join(
            f"{n},{criterion},{rater},{'' if rating is None else rating}\n"
            for rater, columns in EXPECTED.items()
            for criterion, column in columns.items()
            for n, rating in enumerate(column, start=1)
        ),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(save, text):
    ratings = read_ratings(save(text))
    assert (ratings.items, ratings.raters) == (["1", "2", "3"], EXPECTED)


def test_a_file_for_each_rater_is_matched_by_item(save):
    first = save("item,clear,true\n1,y,y\n2,n,n\n3,y,y\n", "A.csv")
    second = save("Item;True;Clear\n3;;1\n2;0;0\n1;1;0\n", "B.csv")
    assert read_ratings(first, second).raters == EXPECTED
    with pytest.raises(ValueError, match="given twice"):
        read_ratings(first, first)


@pytest.mark.parametrize(
    "text",
    [
        "A,B\ny,n\nn,n\ny,y\n",
        ",A,B\n0,y,n\n1,n,n\n2,y,y\n",
        "item,A,B\nP1,y,n\nP2,n,n\nP3,y,y\n",
        "criterion,A,B\nclear,1,0\ntrue,0,0\nshort,1,1\n",
    ],
)
def test_one_criterion_needs_only_the_raters_columns(save, text):
    assert read_ratings(save(text)).raters == {
        "A": {"rating": [1, 0, 1]},
        "B": {"rating": [0, 0, 1]},
    }


@pytest.mark.parametrize("names", ["rater1,rater2", "Rater A,Rater B", "student_1,student_2"])
def test_numbered_raters_are_raters(save, names):
    assert list(read_ratings(save(f"item,{names}\n1,y,n\n")).raters) == names.split(",")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2,B,no", "2,B,nno"), "line 5, column 'clear': 'nno' is not yes, no"),
        (CLEAN.replace("2,B,no", "2,B,2"), "line 5, column 'clear': '2' stands among yes/no"),
        (CLEAN + "3,A,no,no\n", "line 8, column 'clear': A has already rated item 3"),
        (CLEAN.replace("1,A", "1,"), "line 2: the rater is blank"),
        ("item,clear_A,clear_B,true_A,true_B\n1,y,y,n,n\n", "which columns are the raters?"),
        ("id,year,rater1,rater2,rater3,mean\n1,2020,1,2,3,2\n", "which columns are the raters?"),
        ("item,year,rater1,rater2\n1,2020,1,2\n", "which columns are the raters?"),
        ("item,difficulty,Ann,Bob\n1,1,1,2\n", "The columns are: item, difficulty, Ann, Bob."),
        ("item,criterion,Ann,Bob,mean\n1,clear,1,3,2\n", "which columns are the raters?"),
        ("plot,A,B\n1,1,0\n2,0,0\n", "which columns are the raters?"),
        ("id,score\n1,1\n2,2\n", "which columns are the raters?"),
        ("item,rater,clear,reason\n1,A,y,too long\n", "name the columns that do with --ratings"),
        ("item,A,B\n1,1,3\n2,3,1\nTotal:,4,4\n", "line 4: 'Total:' looks like a summary"),
        ("criterion,A,B\nclear,1,0\ntrue,0,1\nMean,0.5,0.5\n", "'Mean' looks like a summary"),
        ("item,A,B\n1,1,3\n2,3,1\nTotal,4,4\nKappa,0.5,\n", "line 4: 'Total' looks like"),
        ("item,A,B\n1,1,0\n2,1,1\n3,0,1\n4,1,1\n5,0,1\n合计,3,4\n", "line 7: this row holds"),
        ("item,A,B\n1,1,0\n2,1,1\n3,0,1\n4,1,1\n5,0,1\nØ,0.6,0.8\n", "line 7: this row holds"),
        ("item,A,A\n1,y,n\n", "already rated"),
        ("item,rater,clear\n1,A,y\n", "from one rater"),
        ("rater,clear\nA,y\nB,y\n", "Name it with --item"),
        ("item,A,B\n", "from no rater"),
        ("item,A,B\n1,y,\n2,,n\n", "No item was rated by two"),
        ("1,yes,no\n2,no,no\n", "no header row"),
        ("", "no header row"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(cli, save, text, message):
    result = cli("agreement", save(text))
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_the_command_names_the_criterion_to_rewrite(cli, save):
    result = cli("agreement", save(CLEAN))
    assert result.code == 0
    assert "0.40 [" in result.out
    assert "true: 1 left out" in result.out
    assert "Most disputed: clear. Before you rewrite it, discuss these items: 1." in result.out


def test_the_command_explains_an_undefined_kappa_and_a_lenient_rater(cli, save):
    path = save("item,criterion,A,B\n1,easy,y,y\n2,easy,y,y\n1,hard,y,y\n2,hard,n,y\n")
    assert "easy: kappa is undefined, since every rating" in cli("agreement", path).out
    assert "hard: B gave every item the same rating" in cli("agreement", path).out
    easy = json.loads(cli("agreement", path, "--json").out)["criteria"]["easy"]
    assert (easy["value"], easy["interval"], easy["observed"]) == (None, None, 1)


def test_three_raters_get_alpha_and_a_scale_gets_weights(cli, save):
    def measured(text, *flags):
        found = json.loads(cli("agreement", save(text), "--json", *flags).out)["criteria"]["rating"]
        return found["statistic"], round(found["value"], 3)

    assert measured("item,A,B,C\na,y,y,\nb,n,n,y\nc,n,n,n\n") == ("alpha", 0.533)
    # The krippendorff package gives 0.815 for these, and 0.849 as interval data.
    example = ["123321412   ", "1233224125 3", " 3332342251 ", "12332441251 "]
    rows = (f"{n},{','.join(row)}\n" for n, row in enumerate(zip(*example, strict=True)))
    assert measured("item,A,B,C,D\n" + "".join(rows), "--ordinal") == ("ordinal alpha", 0.815)
    words = "item,A,B\na,Poor,fair\nb,fair,fair\nc,good,good\nd,poor,poor\n"
    numbers = "item,A,B\na,0,1\nb,1,1\nc,2,2\nd,0,0\n"
    assert measured(numbers, "--ordinal") == ("weighted kappa", 0.8)
    assert measured(words, "--ordinal", "--labels", "poor,fair,good") == ("weighted kappa", 0.8)


def measured(cli, *arguments):
    result = cli("agreement", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def test_twelve_checks_of_one_answer_give_one_kappa(cli, save):
    pairs = ["yes;yes"] * 7 + ["no;no"] * 3 + ["yes;no", "no;yes"]
    rows = [f"check {n};{pair}\n" for n, pair in enumerate(pairs)]
    path = save("criterion;rater 1;rater 2\n" + "".join(rows))
    assert measured(cli, path)["criteria"]["rating"]["value"] == pytest.approx(0.625)
    assert "disagree on: check 10, check 11." in cli("agreement", path).out
    path = save("item;criterion;Ann;Bob\n" + "".join(f"essay;{row}" for row in rows))
    assert measured(cli, path)["overall"]["value"] == pytest.approx(0.625)


def test_the_overall_figure_pools_the_criteria_and_takes_the_item_as_its_unit(cli, save):
    a, b = [1, 1, 1, 0, 0, 0, 1, 0] * 3, [1, 1, 0, 0, 0, 1, 1, 0] * 3
    rows = [f"{n},c{copy},{a[n]},{b[n]}\n" for n in range(24) for copy in range(10)]
    path = save("item,criterion,A,B\n" + "".join(rows))
    overall, once = measured(cli, path)["overall"], agreement(a, b)
    assert overall["value"] == pytest.approx(cohen_kappa_score(a, b))
    # Ten copies of a criterion are no more evidence than one.
    assert overall["interval"] == pytest.approx(once.interval, abs=0.06)
    assert overall["observed_interval"] == pytest.approx([once.observed.low, once.observed.high])
    assert "(overall)" in cli("agreement", path).out


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("item,human,judge\n1,y,n\n2,n,n\n3,y,y\n", ""),
        ("item,rater,reason\n1,A,y\n1,B,n\n2,A,n\n2,B,n\n3,A,y\n3,B,y\n", ""),
        (f"item,A,B,notes\n1,y,n,{'long ' * 30_000}\n2,n,n\n3,y,y\n", ""),
        ("id,year,A,B,mean\n1,2020,1,0,.5\n2,2021,0,0,0\n3,2020,1,1,1\n", "--ratings A,B"),
        ("Lab,3\nid,rater,judge\n1,y,n\n2,n,n\n3,y,y\n", "--ratings rater --ratings Judge"),
        (
            "doc,line,who,ok\na,1,A,y\na,1,B,n\na,2,A,n\nb,1,A,y\nb,1,B,y\na,2,B,n\n",
            "--item doc,line --rater who",
        ),
        (
            "annotation_id,annotator,created_at,id,lead_time,stars,text\n"
            + "".join(
                f'{n},{n % 2 + 1},2026-01-01,{n // 2},3.5,"[{{""rating"": {stars}}}]",Some text\n'
                for n, stars in enumerate([5, 1, 1, 1, 5, 5])
            ),
            "--item id --rater annotator --ratings stars",
        ),
    ],
    ids=range(7),
)
def test_other_layouts_are_read_once_their_columns_are_known(cli, save, text, flags):
    found = measured(cli, save(text), *flags.split())
    assert (found["overall"]["value"], found["overall"]["items"]) == (pytest.approx(0.4), 3)


def test_files_are_never_paired_by_position(cli, save):
    first = save("question,good\nWhy?,y\nHow?,n\nWho?,y\n", "A.csv")
    second = save("question,good\nHow?,n\nWho?,y\nWhy?,y\n", "B.csv")
    assert "Name it with --item" in cli("agreement", first, second).err
    assert measured(cli, first, second, "--item", "question")["overall"]["value"] == 1
    assert read_ratings(first, second, item="question").raters["B"] == {"good": [1, 0, 1]}


def test_a_column_that_is_not_read_or_not_found_is_named(cli, save):
    path = save("id,year,A,B\n1,2020,y,n\n")
    assert "Columns not read: id, year." in cli("agreement", path, "--ratings", "A,B").out
    assert "--ratings names 'C', but no column" in cli("agreement", path, "--ratings", "A,C").err
    assert "list those with --ratings" in cli("agreement", path, "--rater", "A,B").err


def test_a_crowd_in_which_each_rater_sees_few_items(cli, save):
    draw = random.Random(0)
    votes = [[draw.random() < (0.9 if n % 2 else 0.2) for _ in range(3)] for n in range(2000)]
    rows = [
        f"{n},w{worker},{vote}\n"
        for n, its in enumerate(votes)
        for worker, vote in zip(draw.sample(range(3000), 3), its, strict=True)
    ]
    found = measured(cli, save("item,rater,good\n" + "".join(rows)))
    assert found["overall"]["value"] == pytest.approx(agreement(*zip(*votes, strict=True)).value)
