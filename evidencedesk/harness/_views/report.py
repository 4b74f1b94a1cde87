"""A run for people to read: a short table, or a whole page."""

import json
from collections import Counter, defaultdict
from typing import Any

from evidencedesk._common.display import Table, inert, listed, one_line
from evidencedesk._common.pages import render
from evidencedesk.harness._record.run import Record
from evidencedesk.harness._record.trial import Trial
from evidencedesk.harness._statistics.figures import case_rates, overall_rate, pass_all, pass_at
from evidencedesk.harness._statistics.rates import Rate, mean_rate

_MOST_TABLE_ROWS = 30
_MOST_PAGE_TRIALS = 20_000


def table(run: Record) -> Table:
    cases = run._by_case
    shown = list(cases) if len(cases) <= _MOST_TABLE_ROWS else run.failures[:_MOST_TABLE_ROWS]
    notes = [_accounts(run)]
    if len(shown) < len(cases):
        notes.append(f"Shown: {len(shown)} of {len(run.failures):,} failing cases.")
    if len(run.rows) == len(cases):
        headings = ["case", "outcome", "detail"]
        rows = [[c, cases[c][0].outcome, one_line(cases[c][0].detail)] for c in shown]
    else:
        headings, rates = ["case", "passed", "rate [95% interval]", "failures"], case_rates(run)
        rows = [[c, _tally(cases[c]), str(rates[c]), _causes(cases[c])] for c in shown]
    return Table(_headline(run), headings, rows, alerts(run), notes)


def page(run: Record) -> str:
    if len(run.rows) > _MOST_PAGE_TRIALS:
        raise ValueError(
            f"A report holds at most {_MOST_PAGE_TRIALS:,} trials, and this run has "
            f"{len(run.rows):,}. Use Run.load(path).to_frame() instead."
        )
    html = render(
        "harness/_views/report.html",
        run=run,
        headline=_headline(run),
        accounts=_accounts(run),
        alerts=alerts(run),
        cases=run._by_case,
        anchors={case: f"case-{number}" for number, case in enumerate(run._by_case)},
        case_rates=case_rates(run),
        rates=_overall_rates(run),
        by_check=_by_check(run),
        by_tag=_by_tag(run),
        tags=run._tags,
        as_text=_as_text,
    )
    return inert(html)


def alerts(run: Record) -> list[str]:
    """What makes the rate say less about the agent than it seems to."""
    found = []
    if unfinished := run.config.get("unfinished"):
        found.append(f"Interrupted: {unfinished} trials never ran, so this is not a score.")
    faults = {"scorer_error": "The scorer failed", "unavailable": "The model was unavailable"}
    for outcome, fault in faults.items():
        if rows := [row for row in run.rows if row.outcome == outcome]:
            found.append(
                f"{fault} in {len(rows):,} of {len(run.rows):,} trials ({outcome}), which count "
                f"as failures. First, in {rows[0].case}: {one_line(rows[0].detail, 400)}"
            )
    return found


def _headline(run: Record) -> str:
    agent = f"{run.config['agent']} on " if "agent" in run.config else ""
    rate = overall_rate(run)
    unit = "cases" if len(run.rows) == len(run._by_case) else "trials"
    return (
        f"{agent}{run.dataset['name']} v{run.dataset['version']}: {_tally(run.rows)} {unit} pass, "
        f"{run.pass_rate:.3f} (95% interval {rate.low:.3f} to {rate.high:.3f})"
    )


def _accounts(run: Record) -> str:
    parts = ["Outcomes: " + ", ".join(f"{n:,} {outcome}" for outcome, n in run.outcomes.items())]
    if any(run.tokens):
        parts.append("Tokens: {:,} in, {:,} out".format(*run.tokens))
    if run.cost is not None:
        parts.append(f"Cost: {run.cost:.4g}")
    return ". ".join(parts) + "."


def _tally(rows: Any) -> str:
    return f"{sum(row.passed for row in rows):,} of {len(rows):,}"


def _causes(rows: list[Trial]) -> str:
    counts = Counter(cause for row in rows for cause in row._causes)
    return ", ".join(f"{cause} ({count})" for cause, count in counts.most_common())


def _overall_rates(run: Record) -> dict[str, Rate]:
    k = min(map(len, run._by_case.values()))
    several = {
        f"pass@{k} (any of {k})": pass_at(run, k),
        f"pass^{k} (all of {k})": pass_all(run, k),
    }
    return {"pass rate": overall_rate(run), **(several if k > 1 else {})}


def _by_check(run: Record) -> list[tuple[str, int, str]]:
    failed: dict[str, list[str]] = defaultdict(list)
    for row in run.rows:
        for cause in row._causes:
            failed[cause].append(row.case)
    ranked = sorted(failed.items(), key=lambda item: -len(item[1]))
    return [(cause, len(cases), listed(list(dict.fromkeys(cases)), 30)) for cause, cases in ranked]


def _by_tag(run: Record) -> list[tuple[str, int, Rate, str]]:
    tagged: dict[str, dict[str, float]] = defaultdict(dict)
    for case, share in run._shares.items():
        for tag in run._tags.get(case, ()):
            tagged[tag][case] = share
    rows = [
        (tag, len(cases), mean_rate(cases.values()), listed([c for c in cases if cases[c] < 1], 30))
        for tag, cases in tagged.items()
    ]
    return sorted(rows, key=lambda row: (row[2].value, row[0]))


def _as_text(output: Any) -> str:
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
