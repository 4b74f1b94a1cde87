"""How large must an evaluation be for `compare` to see a difference?"""

import math
from statistics import NormalDist

from evidencedesk.harness._statistics.rates import Z

_MOST_TRIALS = 1000


def cases_needed(
    difference: float,
    pass_rate: float = 0.5,
    *,
    trials: int = 1,
    repeatability: float = 0.5,
    power: float = 0.8,
) -> int:
    """The number of cases needed to detect a change in the pass rate.

    Cases with which a change from `pass_rate` by `difference` shows with chance `power`.

    `repeatability` is the correlation between two trials of one case: 1 for a deterministic
    agent, 0 for pure chance. The answer assumes that the two agents fail on unrelated cases.
    Two versions of one agent mostly fail on the same ones, and need fewer.
    """
    after = round(pass_rate + difference, 12)
    if abs(difference) < 1e-9 or not (0 <= pass_rate <= 1 and 0 <= after <= 1):
        raise ValueError(
            "The difference must not be 0, and the pass rate must lie between 0 and 1 before "
            f"and after it; got {pass_rate:g} and {after:g}. Write ten points as 0.1."
        )
    if trials < 1 or not 0 <= repeatability <= 1 or not 0.5 <= power < 1:
        raise ValueError("Give 1 or more trials, repeatability from 0 to 1, power from 0.5 to 1.")
    design_effect = (1 + (trials - 1) * repeatability) / trials
    variance = (pass_rate * (1 - pass_rate) + after * (1 - after)) * design_effect
    z_power = NormalDist().inv_cdf(power)
    spread = Z * math.sqrt(variance + difference**2) + z_power * math.sqrt(variance)
    # The last term is the continuity correction, without which an exact test falls short.
    return math.ceil((spread / difference) ** 2 + 2 / abs(difference))


def trials_needed(
    difference: float,
    cases: int,
    pass_rate: float = 0.5,
    *,
    repeatability: float = 0.5,
    power: float = 0.8,
) -> int | None:
    """The number of trials per case needed to detect a change in the pass rate.

    The fewest trials of each of `cases` cases; None when only more cases can do it.
    """
    for trials in range(1, _MOST_TRIALS + 1):
        needed = cases_needed(
            difference, pass_rate, trials=trials, repeatability=repeatability, power=power
        )
        if needed <= cases:
            return trials
    return None
