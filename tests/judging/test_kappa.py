import math
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from evidencedesk.judging import agreement, agreement_by_criterion, cohens_kappa, krippendorff_alpha


def noisy_raters(seed, raters=2, labels=3, items=40, kappa=0.5):
    random = np.random.default_rng(seed)
    truth, *guesses = random.integers(labels, size=(raters + 1, items))
    return np.where(random.random((raters, items)) < kappa**0.5, truth, guesses)


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
@pytest.mark.parametrize("seed", range(10))
def test_kappa_matches_scikit_learn_and_statsmodels(seed, weights):
    labels = 2 + seed % 4
    a, b = noisy_raters(seed, labels=labels)
    table = np.zeros((labels, labels))
    np.add.at(table, (a, b), 1)
    expected = cohen_kappa_score(a, b, weights=weights, labels=range(labels))
    assert inter_rater.cohens_kappa(table, wt=weights).kappa == pytest.approx(expected)
    assert cohens_kappa(a, b, weights) == pytest.approx(expected)
    assert agreement(a, b, weights=weights).value == pytest.approx(expected)


def test_kappa_is_a_plain_float_for_any_labels():
    for yes, no in [(True, False), ("হ্যাঁ", "না"), ((1, 2), "other"), (np.True_, 0)]:
        kappa = cohens_kappa([yes, yes, yes, no], pd.Series([yes, yes, no, no]))
        assert type(kappa) is float
        assert kappa == 0.5
    assert cohens_kappa(range(5000), range(5000)) == 1


def test_a_rater_who_passes_everything_earns_zero():
    found = agreement([1] * 11 + [0], [1] * 12)
    assert (round(found.observed.value, 2), found.value) == (0.92, 0)


def test_weights_count_a_point_of_the_scale_that_nobody_used():
    a, b = [0, 1, 3, 3, 0, 1], [1, 1, 3, 1, 0, 3]
    expected = cohen_kappa_score(a, b, weights="linear", labels=[0, 1, 2, 3])
    words = ["poor", "fair", "good", "superb"]
    assert cohens_kappa(a, b, "linear") == pytest.approx(expected)
    in_words = [[words[n] for n in rater] for rater in (a, b)]
    assert cohens_kappa(*in_words, "linear", order=words) == pytest.approx(expected)


@pytest.mark.parametrize("statistic", [cohens_kappa, krippendorff_alpha])
@pytest.mark.parametrize("weights", [None, "linear"])
def test_an_undefined_statistic_says_so(statistic, weights):
    with pytest.warns(RuntimeWarning, match="undefined: every rating is the same"):
        assert math.isnan(statistic([1, 1], [1, 1], weights=weights))


def test_undefined_agreement_says_why():
    assert "undefined: every rating is the same" in str(agreement("yy", "yy"))
    assert "undefined: no item was rated by two" in str(agreement([1, None], [None, 0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 0], [1]), "same items"),
        (([], []), "no ratings"),
        (([1, None], [1, 0]), "Item 2 lacks"),
        (([1, 0], np.array([np.nan, 0])), "Item 1 lacks"),
        (({"x": 1, "y": 0}, {"x": 0, "y": 1}), "list of ratings"),
        (("ab", "ba", "linear"), "order of the labels"),
        (("ab", "ba", "linear", ["a"]), "'b' is not in the order"),
        (([0, 1], [0, 1], "cubic"), "weights is"),
        ((range(99), range(99), "linear"), "limit is 50"),
    ],
)
def test_unusable_ratings_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        cohens_kappa(*arguments)


@pytest.mark.parametrize("seed", range(5))
def test_alpha_on_complete_ratings_is_fleiss_kappa_corrected_for_sample_size(seed):
    ratings = noisy_raters(seed, raters=3 + seed)
    fleiss = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(ratings.T)[0])
    assert krippendorff_alpha(*ratings) == pytest.approx(1 - (1 - fleiss) * (1 - 1 / ratings.size))


@pytest.mark.parametrize(("weights", "power"), [(None, 0), ("linear", 1), ("quadratic", 2)])
@pytest.mark.parametrize("seed", range(5))
def test_alpha_with_gaps_matches_its_definition_over_all_pairs(seed, weights, power):
    ratings = noisy_raters(seed, raters=4, labels=4).astype(float)
    ratings[np.random.default_rng(seed).random(ratings.shape) < 0.4] = np.nan
    items = [kept for item in ratings.T if len(kept := item[~np.isnan(item)]) > 1]

    def spread(values):
        gaps = [abs(x - y) ** power for x, y in permutations(values, 2) if x != y]
        return sum(gaps) / (len(values) - 1)

    expected = 1 - sum(map(spread, items)) / spread(np.concatenate(items))
    assert krippendorff_alpha(*ratings, weights=weights) == pytest.approx(expected)
    found = agreement(*ratings, weights=weights)
    assert found.value == pytest.approx(expected)
    assert (found.items, found.skipped) == (len(items), 40 - len(items))


def test_the_interval_nears_the_large_sample_one():
    a, b = noisy_raters(0, items=2000)
    oracle = inter_rater.cohens_kappa(pd.crosstab(a, b).to_numpy())
    assert agreement(a, b).interval == pytest.approx((oracle.kappa_low, oracle.kappa_upp), abs=3e-3)


def test_twelve_agreements_in_twelve_are_not_certainty():
    low, high = agreement([0, 1] * 6, [0, 1] * 6).interval
    assert 0.4 < low < 0.7
    assert high == 1


@pytest.mark.parametrize("raters", [2, 3])
def test_the_interval_covers_the_truth_on_twelve_items(raters):
    found = [agreement(*noisy_raters(seed, raters, 2, 12, 0.6)) for seed in range(200)]
    assert np.mean([one.interval[0] <= 0.6 <= one.interval[1] for one in found]) >= 0.91


def test_the_order_of_the_items_changes_nothing():
    a, b = noisy_raters(3)
    assert agreement(a, b).interval == agreement(a[::-1], b[::-1]).interval


def test_criteria_are_ranked_by_disagreements():
    first = {"same": [1] * 6, "rare": [1, 1, 1, 1, 1, 0], "vague": [1, 1, 1, 0, 0, 0]}
    second = {"same": [1] * 6, "rare": [1] * 6, "vague": [1, 1, 0, 0, 0, 1]}
    found = agreement_by_criterion(first, pd.DataFrame(second))
    assert list(found) == ["vague", "rare", "same"]
    assert found["vague"].disputed == (2, 5)
    with pytest.raises(ValueError, match="Not every rater has 'rare'"):
        agreement_by_criterion(first, {"same": [1] * 6})
