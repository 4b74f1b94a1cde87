import json

import pytest

from evidencedesk.judging import read_ratings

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
        CLEAN.replace("item,rater", "Case ID,Rater name"),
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
        "station,A,B\nP1,y,n\nP2,n,n\nP3,y,y\n",
        "plot,A,B\n1,1,0\n2,0,0\n3,1,1\n",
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
        ("item,clear_A,clear_B,true_A,true_B\n1,y,y,n,n\n", "join a criterion to a rater"),
        ("item,A,A\n1,y,n\n", "already rated"),
        ("item,rater,clear\n1,A,y\n", "from one rater"),
        ("rater,clear\nA,y\nB,y\n", "add an 'item' column"),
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
    assert "Most disputed: clear. Before you rewrite it, talk over: 1." in result.out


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
    words = "item,A,B\na,Poor,fair\nb,fair,fair\nc,good,good\nd,poor,poor\n"
    numbers = "item,A,B\na,0,1\nb,1,1\nc,2,2\nd,0,0\n"
    assert measured(numbers, "--ordinal") == ("weighted kappa", 0.8)
    assert measured(words, "--ordinal", "--labels", "poor,fair,good") == ("weighted kappa", 0.8)
