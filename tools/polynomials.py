"""`python -m tools.polynomials` writes the table that Theorem 10 chooses from."""

import json
from contextlib import suppress

from mistakebound.bounds.tight import TABLE
from mistakebound.theory.design import OutOfReach, _cheapest, _least_B

TERMS = 12
STEPS = (4, 6, 8, 10, 12, 15, 18, 22, 26, 30, 35, 40, 46, 52, 60, 68, 76, 87, 99)  # γ, in two-hundredths.
ALPHAS = (1.05, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0, 15.0, 25.0, 50.0)
LARGEST_B = 1e9  # A larger one would need more examples than any stream has.
# Without these (γ, α), the paper's formula would be less at some small γ.
NARROW = (
    *((0.005, 100.0), (0.005, 200.0), (0.01, 50.0), (0.01, 100.0), (0.015, 30.0), (0.015, 66.7)),
    *((0.025, 25.0), (0.025, 40.0), (0.035, 25.0)),
)


def entries():
    for step in STEPS:
        last = LARGEST_B
        for alpha in ALPHAS:
            with suppress(OutOfReach):
                p = _cheapest(_least_B, TERMS, step / 200, alpha)
                if 0.95 * last > p.B:  # Otherwise a smaller α is about as cheap.
                    last = p.B
                    yield {"gamma": step / 200, "alpha": alpha, "polynomial": p.coefficients}
    for gamma, alpha in NARROW:
        yield {
            "gamma": gamma,
            "alpha": alpha,
            "polynomial": _cheapest(_least_B, TERMS, gamma, alpha).coefficients,
        }


if __name__ == "__main__":
    TABLE.write_text("[\n" + ",\n".join(map(json.dumps, entries())) + "\n]\n")
