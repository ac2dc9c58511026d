"""Prints SciPy's results for each [gains, losses, pairs] on stdin. Solves Tango's interval numerically."""

import json
import sys

from scipy import optimize, special, stats

Z = stats.norm.ppf(0.975)


def compute_tango_lower_bound(gains, losses, pairs):
    def compute_score(delta):
        def negative_log_likelihood(loss_probability):
            counts = [gains, losses, pairs - gains - losses]
            return -special.xlogy(
                counts, [loss_probability + delta, loss_probability, 1 - 2 * loss_probability - delta]
            ).sum()

        bounds = (max(0, -delta), (1 - delta) / 2)
        loss_probability = optimize.minimize_scalar(
            negative_log_likelihood, bounds=bounds, options={"xatol": 1e-14}
        ).x
        return (
            gains - losses - pairs * delta - Z * (pairs * (2 * loss_probability + delta * (1 - delta))) ** 0.5
        )

    if losses == pairs:
        return -1
    return optimize.brentq(compute_score, -1 + 1e-9, (gains - losses) / pairs - 1e-9, xtol=1e-13)


def compute_statistics(gains, losses, pairs):
    return {
        "wilson": list(stats.binomtest(gains, pairs).proportion_ci(method="wilson")),
        "mcnemar": stats.binomtest(gains, gains + losses).pvalue if gains + losses else 1,
        "tango": [
            compute_tango_lower_bound(gains, losses, pairs),
            -compute_tango_lower_bound(losses, gains, pairs),
        ],
    }


print(json.dumps([compute_statistics(*counts) for counts in json.load(sys.stdin)]))
