"""A run's rates, each with its interval."""

from evidencedesk.harness._record.run import Record
from evidencedesk.harness._statistics import rates
from evidencedesk.harness._statistics.rates import Rate, mean_rate


def overall_rate(run: Record) -> Rate:
    return mean_rate(run._shares.values())


def case_rates(run: Record) -> dict[str, Rate]:
    return {case: rates.rate(sum(s), len(s)) for case, s in run.trial_scores().items()}


def pass_at(run: Record, k: int) -> Rate:
    return mean_rate(rates.pass_at(sum(s), len(s), k) for s in run.trial_scores().values())


def pass_all(run: Record, k: int) -> Rate:
    return mean_rate(rates.pass_all(sum(s), len(s), k) for s in run.trial_scores().values())
