import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evidencedesk.cli._output import JsonFlag, print_json, print_table, say

if TYPE_CHECKING:
    from evidencedesk.judging import Agreement, Ratings

_ITEMS_SHOWN = 10


def command(
    sheets: Annotated[
        list[Path], typer.Argument(help="A CSV file of every rater's ratings, or one file a rater.")
    ],
    labels: Annotated[
        str, typer.Option(help="Ratings other than yes/no and numbers, such as poor,fair,good.")
    ] = "",
    ordinal: Annotated[
        bool,
        typer.Option(
            "--ordinal",
            help="Ratings are a scale, so a near miss costs less (quadratic weights). "
            "--labels then run from low to high.",
        ),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure how well raters agree, and find the criterion to rewrite.

    Head the sheet item,rater,CRITERION,... or item,criterion,RATER,RATER.
    """
    from evidencedesk.judging import agreement_by_criterion, read_ratings

    words = [label.strip() for label in labels.split(",") if label.strip()]
    ratings = read_ratings(*sheets, labels=words)
    weights: Literal["quadratic"] | None = "quadratic" if ordinal else None
    raters = [_on_scale(rater, ratings) if ordinal else rater for rater in ratings.raters.values()]
    found = agreement_by_criterion(*raters, weights=weights)
    if not any(one.items for one in found.values()):
        raise ValueError("No item was rated by two raters. Do they use the same item names?")
    if as_json:
        criteria = {name: _as_json(one, ratings) for name, one in found.items()}
        print_json({"format": 1, "raters": list(ratings.raters), "criteria": criteria})
        return
    say(f"{len(ratings.items)} items, rated by {', '.join(ratings.raters)}\n")
    statistic = next(iter(found.values())).statistic
    headings = ["criterion", "items", "agreement [95% interval]", f"{statistic} [95% interval]"]
    print_table(headings, [_row(name, one) for name, one in found.items()])
    say()
    for line in _advice(found, ratings):
        say(line)


def _on_scale(rater: dict[str, list[Any]], ratings: "Ratings") -> dict[str, list[Any]]:
    places = {label: place for place, label in enumerate(ratings.labels)}
    return {name: [places.get(one, one) for one in column] for name, column in rater.items()}


def _row(name: str, found: "Agreement") -> list[object]:
    seen, (low, high) = found.observed, found.interval
    return [
        name,
        found.items,
        f"{seen.value:.0%} [{seen.low:.0%}, {seen.high:.0%}]" if seen else "",
        "undefined" if found.undefined else f"{found.value:.2f} [{low:.2f}, {high:.2f}]",
    ]


def _advice(found: dict[str, "Agreement"], ratings: "Ratings") -> list[str]:
    lines = []
    for name, one in found.items():
        if one.skipped:
            lines.append(f"{name}: {one.skipped} left out, for want of a second rating.")
        if one.undefined:
            lines.append(f"{name}: {one.statistic} is undefined, since {one.undefined}.")
            continue
        for rater, columns in ratings.raters.items():
            if one.items > 1 and len(set(columns[name]) - {None}) == 1:
                lines.append(f"{name}: {rater} gave every item the same rating.")
    name, worst = next(iter(found.items()))
    if not worst.disputed:
        return [*lines, "The raters never disagree."]
    shown = ", ".join(ratings.items[n] for n in worst.disputed[:_ITEMS_SHOWN])
    more = len(worst.disputed) - _ITEMS_SHOWN
    shown += f" and {more} more" if more > 0 else ""
    return [*lines, f"Most disputed: {name}. Before you rewrite it, talk over: {shown}."]


def _as_json(found: "Agreement", ratings: "Ratings") -> dict[str, Any]:
    seen = found.observed
    return {
        "statistic": found.statistic,
        "value": None if math.isnan(found.value) else found.value,
        "interval": None if found.undefined else found.interval,
        "undefined": found.undefined or None,
        "observed": seen.value if seen else None,
        "observed_interval": [seen.low, seen.high] if seen else None,
        "items": found.items,
        "skipped": found.skipped,
        "disputed": [ratings.items[n] for n in found.disputed],
    }
