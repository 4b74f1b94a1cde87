"""A run's rates, each with its interval."""

from collections.abc import Callable, Collection

from evidencedesk.harness._record.run import Record
from evidencedesk.harness._statistics import rates
from evidencedesk.harness._statistics.rates import Rate


def overall_rate(run: Record) -> Rate:
    return _over_cases(run.trial_scores().values())


def case_rates(run: Record) -> dict[str, Rate]:
    return {case: rates.rate(sum(s), len(s)) for case, s in run.trial_scores().items()}


def cases_by_tag(run: Record) -> dict[str, list[str]]:
    tagged: dict[str, list[str]] = {}
    for case in run._by_case:
        for tag in set(run._tags.get(case, ())):
            tagged.setdefault(tag, []).append(case)
    return dict(sorted(tagged.items()))


def by_tag(run: Record) -> dict[str, Rate]:
    scores, tagged = run.trial_scores(), cases_by_tag(run)
    return {tag: _over_cases([scores[case] for case in cases]) for tag, cases in tagged.items()}


def pass_at(run: Record, k: int) -> Rate:
    return _over_cases(run.trial_scores().values(), rates.pass_at, k)


def pass_all(run: Record, k: int) -> Rate:
    return _over_cases(run.trial_scores().values(), rates.pass_all, k)


def _over_cases(
    cases: Collection[list[bool]],
    estimate: Callable[[int, int, int], float] = rates.pass_all,
    k: int = 1,
) -> Rate:
    return rates.mean_of_trials(
        [estimate(sum(scores), len(scores), k) for scores in cases],
        tries=len(cases) ** 2 / sum(k / len(scores) for scores in cases),
    )
