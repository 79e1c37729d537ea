"""A plan in plain words."""

import math
from collections.abc import Sequence
from typing import Any

Result = dict[str, Any]

_ABSENT = "-"


def magnitude(log: float | None) -> str:
    """The number with this natural logarithm, however large."""
    if log is None:
        return _ABSENT
    if log < math.log(1e7):
        return f"{math.exp(log):,.0f}" if log > math.log(1e4) else f"{math.exp(log):,.5g}"
    exponent, fraction = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def _count(counts: Result, name: str) -> str:
    count = counts[name]
    return f"{count:,}" if count is not None and count < 1e7 else magnitude(counts[f"log_{name}"])


def _sizes(result: Result) -> list[str]:
    sizes = [result["least_B"], result["kernel"] and result["kernel"]["norm1"]]
    return [magnitude(result["log_B"]), *(magnitude(size and math.log(size)) for size in sizes)]


def _batch_counts(result: Result) -> list[str]:
    return [_count(result["samples"], name) for name in ("theorem1", "corollary6", "theorem3")]


def _online_counts(result: Result) -> list[str]:
    return [_count(result["online"]["examples"], name) for name in ("theorem10", "least_B", "kernel")]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows]


def _polynomial(coefficients: Sequence[float]) -> str:
    terms = [f"{beta:.6g} z" + (f"^{2 * j + 1}" if j else "") for j, beta in enumerate(coefficients) if beta]
    return " + ".join(terms).replace("+ -", "- ")


def _promise(result: Result, factor: str) -> list[str]:
    return [
        f"L is the best halfspace's share of examples with a margin of {result['gamma']:g} or less.",
        f"Batch: the error is at most {factor} L + {result['epsilon']:g}, "
        f"with probability {1 - result['delta']:.9g}.",
    ]


def _closed_forms(result: Result) -> list[str]:
    cubic, corollary2 = result["lemma4"], result["corollary2"]
    lines = ["", "Other choices of alpha at this margin"]
    if cubic:
        lines.append(
            f"  Lemma 4       alpha {cubic['alpha']:.5g} with B = {cubic['norm1']:.5g}, "
            f"by the kernel of p(z) = {_polynomial(cubic['coefficients'])}"
        )
    lines += [
        f"  Corollary 2   alpha {corollary2['alpha']:.5g} with B = {magnitude(math.log(corollary2['B']))}",
        f"  No kernel     alpha {1 / result['gamma']:.5g} by the hinge loss; "
        f"no convex loss gets under {result['least_linear_alpha']:.5g}",
    ]
    return [*lines, "", *result["notes"]] if result["notes"] else lines


def plan(result: Result) -> str:
    alpha, kernel, online = result["alpha"], result["kernel"], result["online"]
    malicious = [_count(result["samples"], name) for name in ("theorem11", "theorem11_least_B")]
    lines = _promise(result, f"{1 + alpha:g}")
    rows = [
        ["", "paper's B", "least B", "designed kernel"],
        ["B", *_sizes(result)],
        ["Examples, batch (Theorem 1, Corollary 6, Theorem 3)", *_batch_counts(result)],
    ]
    if set(malicious) != {_ABSENT}:
        lines.append(
            f"Malicious: with L = 0 and a share n of the sample replaced, it is at most "
            f"{2 + alpha:g} n + {result['epsilon'] / 2:g}, with probability {1 - 2 * result['delta']:.9g}."
        )
        rows.append(["Examples, malicious (Theorem 11)", *malicious, _ABSENT])
    if online:
        lines.append(
            f"Online: at L = {online['margin_error_ratio']:g}, the bound on the mistake ratio falls towards "
            f"{online['noise']:.6g}. The target is {online['target']:.6g}."
        )
        rows.append(["Examples, online (Theorem 10)", *_online_counts(result)])
    lines += ["", *_table(rows)]
    if kernel:
        lines += [
            "",
            f"The designed kernel is that of p(z) = {_polynomial(kernel['coefficients'])}",
            f"At its extrema, p is at least {kernel['least_from_gamma']:.6g} from the margin on, "
            f"and at most {kernel['greatest']:.6g} in size.",
        ]
    return "\n".join(lines + _closed_forms(result))


def trade_off(result: Result) -> str:
    plans = result["trade_off"]
    online = plans[0]["online"]
    lines = _promise(result, "(1 + alpha)")
    groups = ["B", "batch", "online"] if online else ["B", "batch"]
    rows = [
        ["", *(group for group in groups for _ in range(3))],
        ["alpha", *["paper's", "least", "designed"] * len(groups)],
        *(
            [f"{p['alpha']:.6g}", *_sizes(p), *_batch_counts(p), *(_online_counts(p) if online else [])]
            for p in plans
        ),
    ]
    if online:
        same_target = len({p["online"]["target"] for p in plans}) == 1
        target = f"{online['target']:g}" if same_target else f"(1 + alpha) L + {result['epsilon']:g}"
        lines.append(
            f"Online: at L = {online['margin_error_ratio']:g}, the bound on the mistake ratio is {target}."
        )
    lines += ["The table gives B, then the examples that this takes.", "", *_table(rows)]
    if any(_ABSENT in row for row in rows):
        lines += [
            "",
            f"{_ABSENT} is out of a theorem's or the solver's range. Give that --alpha to see which.",
        ]
    return "\n".join(lines + _closed_forms(result))
