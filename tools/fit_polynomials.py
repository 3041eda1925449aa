"""Fit the polynomials of lanes/, or those of the element-wise functions, and print their header.

    python tools/fit_polynomials.py > lanes/coefficients.h
    python tools/fit_polynomials.py elementwise > ops/elementwise/coefficients.h

Each fit is weighted least squares on Chebyshev nodes, which is close to minimax. Coefficients are
rounded one at a time from the lowest, and the rest refitted to absorb that rounding.
A sampler's bits depend on these numbers: never change a released one.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp

Real = Any
NODES = 96
RATIONAL_ROUNDS = 4
MANTISSA_BITS = {32: 24, 64: 53}
ERFCX_SHIFT = 2.5
STIRLING_NODES = (1, 2, 3, 4, 5, 6, 8, 12, 30)

mp.mp.dps = 50
# The square of a radius, for each unit of its logarithm; rounded, as the kernel has it.
with mp.workprec(MANTISSA_BITS[32]):
    RADIUS_UNIT = +(2 * mp.ln2 / 2**23)


@dataclass(frozen=True)
class Fit:
    """P approximates `target` on [low, high]; `weight` turns its error into that of the result."""

    name: str
    formula: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    terms: dict[int, int]
    rational: bool = False  # P / Q in place of P, with as many terms in each


def scaled_erfcx(t: Real) -> Real:
    z = ERFCX_SHIFT * (1 + t) / (1 - t)
    return (z + ERFCX_SHIFT) * mp.erfc(z) * mp.exp(z * z)


def central_erfcx(u: Real) -> Real:
    z = 2 * u / (1 - u)
    return ((z + 2) * mp.erfc(z) * mp.exp(z * z) - 2) / u


def central_weight(u: Real) -> Real:
    """The relative error, counted up to 31 times where erfc is large."""
    return u / (2 + u * central_erfcx(u)) * (1 + 30 * mp.erfc(2 * u / (1 - u)))


def quantile_gap(t: Real) -> Real:
    radius = 2 * (1 + t) / (1 - t)
    return radius + mp.sqrt(2) * mp.erfinv(2 * mp.exp(-(radius**2) / 2) - 1)


def quantile_variable(p: Real) -> Real:
    radius = mp.sqrt(-2 * mp.log(p))
    return (radius - 2) / (radius + 2)


def two_sigma_ratio(t: Real) -> Real:
    v = mp.sqrt(1 - t)
    return mp.sqrt(2) * mp.erfinv(v * mp.erf(mp.sqrt(2))) / v


def root_ratio(d: Real) -> Real:
    return mp.sqrt(2 * mp.ln2 / 2**23 / (RADIUS_UNIT + d))


def sin_pi_over_t(square: Real) -> Real:
    return mp.sinpi(mp.sqrt(square)) / mp.sqrt(square)


FITS = [
    Fit(
        "EXP",
        "e^r = 1 + r + r^2 P(r), |r| <= ln(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        -mp.log(2) / 2,
        mp.log(2) / 2,
        {32: 5, 64: 11},
    ),
    Fit(
        "LOG",
        "ln(1 + f) = f + f^2 P(f), sqrt(1/2) <= 1 + f <= sqrt(2)",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        mp.sqrt(0.5) - 1,
        mp.sqrt(2) - 1,
        {32: 8, 64: 20},
    ),
    Fit(
        "SIN_PI",
        "sin(pi t) = t P(t^2), |t| <= 1/2",
        sin_pi_over_t,
        lambda s: 1 / sin_pi_over_t(s),
        0,
        0.25,
        {32: 5, 64: 9},
    ),
    Fit(
        "COS_PI",
        "cos(pi t) = 1 + t^2 P(t^2), |t| <= 1/2",
        lambda s: (mp.cospi(mp.sqrt(s)) - 1) / s,
        lambda s: s,
        0,
        0.25,
        {32: 4, 64: 8},
    ),
    Fit(
        "FIELD_LOG",
        "-2^23 log2(1 + f) = f P(f), sqrt(1/2) <= 1 + f <= sqrt(2)",
        lambda f: -(2**23) * mp.log1p(f) / mp.ln2 / f,
        lambda f: f * mp.ln2 / mp.log1p(f) / 2**23,
        mp.sqrt(0.5) - 1,
        mp.sqrt(2) - 1,
        {32: 9},
    ),
    Fit(
        "ROOT",
        "sqrt(2^-22 ln(2) / (c + d)) = 1 + P(d), |d| <= c / 16, c = SB_RADIUS_UNIT",
        lambda d: root_ratio(d) - 1,
        lambda d: 1 / root_ratio(d),
        -RADIUS_UNIT / 16,
        RADIUS_UNIT / 16,
        {32: 5},
    ),
    Fit(
        "ERFCX",
        "erfcx(z) = P(t) / (z + c), t = (z - c) / (z + c), c = SB_ERFCX_SHIFT",
        scaled_erfcx,
        lambda t: 1 / scaled_erfcx(t),
        -1,
        1,
        {32: 10, 64: 26},
    ),
    Fit(
        "CENTRAL_ERFCX",
        "erfcx(z) = (2 + u P(u)) / (z + 2), u = z / (z + 2); the error counts 1 + 30 erfc(z) times",
        central_erfcx,
        central_weight,
        0,
        1,
        {32: 8},
    ),
    Fit(
        "QUANTILE",
        "The normal quantile of p = P(t) - r, r = sqrt(-2 ln p), t = (r - 2) / (r + 2)",
        quantile_gap,
        lambda _: 1,
        quantile_variable(0.5),
        quantile_variable(2**-33),
        {32: 10, 64: 24},
    ),
    Fit(
        "TWO_SIGMA",
        "sqrt(2) erfinv(v erf(sqrt(2))) = v P(t) / Q(t), t = 1 - v^2; Q's terms come last",
        two_sigma_ratio,
        lambda t: 1 / two_sigma_ratio(t),
        0,
        1,
        {32: 5, 64: 11},
        rational=True,
    ),
]


def odd_fit(name: str, function: Callable[[Real], Real], end: Real, terms: dict[int, int]) -> Fit:
    return Fit(
        name.upper(),
        f"{name}(x) = x + x^3 P(x^2), |x| <= {mp.nstr(end, 2)}",
        lambda s: (function(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
        lambda s: s * mp.sqrt(s) / function(mp.sqrt(s)),
        0,
        end**2,
        terms,
    )


def erf_tail_fit(end: int, terms: dict[int, int]) -> Fit:
    """The weight is mostly that of an absolute error, but keeps the far end's digits too."""
    return Fit(
        "ERF_TAIL",
        f"-ln erfc(z) = z + z P(z - 1), 1 <= z <= {end}",
        lambda t: -mp.log(mp.erfc(t + 1)) / (t + 1) - 1,
        lambda t: (t + 1) * mp.erfc(t + 1) ** 0.75,
        0,
        end - 1,
        terms,
    )


def log_erfc_rest(q: Real) -> Real:
    z = 2 * (1 + q) / (1 - q)
    return mp.log((1 + 2 * z) * mp.erfc(z)) + z * z


ELEMENTWISE_FITS = [
    Fit(
        "ATANH",
        "2 atanh(s) = 2 s + s^3 (2/3 + s^2 P(s^2)), |s| <= 0.172",
        lambda s: (2 * mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 2 - 2 * s / 3) / s**2,
        lambda s: s**2 / 2,
        0,
        0.172**2,
        {32: 3, 64: 7},
    ),
    odd_fit("sin", mp.sin, 0.79, {32: 4, 64: 7}),
    Fit(
        "COS",
        "cos(x) = 1 - x^2 / 2 + x^4 P(x^2), |x| <= 0.79",
        lambda s: (mp.cos(mp.sqrt(s)) - 1 + s / 2) / s**2,
        lambda s: s**2,
        0,
        0.79**2,
        {32: 3, 64: 6},
    ),
    odd_fit("tanh", mp.tanh, 1, {32: 7, 64: 16}),
    Fit(
        "ERF",
        "erf(z) = z + z P(z^2), |z| <= 1",
        lambda s: mp.erf(mp.sqrt(s)) / mp.sqrt(s) - 1,
        lambda s: mp.sqrt(s) / mp.erf(mp.sqrt(s)),
        0,
        1,
        {32: 7, 64: 13},
    ),
    erf_tail_fit(4, {32: 7}),
    erf_tail_fit(6, {64: 20}),
    Fit(
        "LOG_ERFC",
        "ln erfc(z) = P(q) - z^2 - ln(1 + 2 z), q = (z - 2) / (z + 2), 0.45 <= z <= 30",
        log_erfc_rest,
        lambda _: 1,
        -1.55 / 2.45,
        28 / 32,
        {32: 12, 64: 26},
    ),
]


def nodes_of(fit: Fit) -> list[Real]:
    middle, radius = mp.mpf(fit.high + fit.low) / 2, mp.mpf(fit.high - fit.low) / 2
    return [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]


def round_in_turn(basis: mp.matrix, residual: mp.matrix, bits: int) -> tuple[list[float], float]:
    """A coefficient for each column, and the largest error that they leave."""
    sizes = [mp.norm(basis[:, column]) for column in range(basis.cols)]
    scaled = basis * mp.diag([1 / size for size in sizes])
    coefficients = []
    for column, size in enumerate(sizes):
        best = mp.qr_solve(scaled[:, column:], residual)[0][0] / size
        with mp.workprec(MANTISSA_BITS[bits]):
            rounded = +best
        coefficients.append(float(rounded))
        residual -= rounded * basis[:, column]
    return coefficients, float(mp.norm(residual, mp.inf))


def solve(fit: Fit, bits: int) -> tuple[list[float], float]:
    """The coefficients, lowest first, and the largest weighted error at the nodes.

    P = target Q is linear in both, with Q(0) = 1. Each round weighs it by the last round's Q, after
    Sanathanan and Koerner (1963)."""
    count, nodes = fit.terms[bits], nodes_of(fit)
    targets, weights = [fit.target(x) for x in nodes], [fit.weight(x) for x in nodes]
    powers_of_q = range(1, count if fit.rational else 0)
    rows = [
        [x**power for power in range(count)] + [-y * x**power for power in powers_of_q]
        for x, y in zip(nodes, targets, strict=True)
    ]
    q = [1.0]
    for _ in range(RATIONAL_ROUNDS if fit.rational else 1):
        scale = mp.diag([w / mp.polyval(q[::-1], x) for w, x in zip(weights, nodes, strict=True)])
        found, error = round_in_turn(scale * mp.matrix(rows), scale * mp.matrix(targets), bits)
        q = [1.0, *found[count:]]
    return found[:count] + (q if fit.rational else []), error


def literal(value: float, bits: int) -> str:
    mantissa, exponent = value.hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}{'F' if bits == 32 else ''}"


def stirling_error(k: Real) -> Real:
    return mp.loggamma(k + 1) - (k + 0.5) * mp.log(k) + k - mp.log(2 * mp.pi) / 2


def solve_stirling() -> tuple[list[float], float]:
    """Only whole k matter, so this one interpolates. Its error is absolute."""

    def powers(k: int) -> list[Real]:
        return [mp.mpf(k) ** (-2 * power - 1) for power in range(len(STIRLING_NODES))]

    basis = mp.matrix([powers(k) for k in STIRLING_NODES])
    coefficients = list(map(float, mp.lu_solve(basis, list(map(stirling_error, STIRLING_NODES)))))
    errors = (abs(mp.fdot(coefficients, powers(k)) - stirling_error(k)) for k in range(1, 1000))
    return coefficients, float(max(errors))


def print_fit(name: str, bits: int, coefficients: list[float], error: float) -> None:
    words = [literal(value, bits) for value in coefficients]
    lines = [", ".join(words[i : i + 3]) for i in range(0, len(words), 3)]
    print(f"#define SB_{name}_FIT{bits} /* error {error:.1e} */ \\")
    print(", \\\n".join(f"    {line}" for line in lines))


def print_fits(fits: list[Fit]) -> None:
    for fit in fits:
        print(f"\n/* {fit.formula} */")
        for bits in fit.terms:
            print_fit(fit.name, bits, *solve(fit, bits))


def print_lanes() -> None:
    print(f"\n#define SB_ERFCX_SHIFT {ERFCX_SHIFT}")
    print(f"#define SB_RADIUS_UNIT {literal(float(RADIUS_UNIT), 32)}")
    print_fits(FITS)
    print("\n/* ln k! = ln(sqrt(2 pi k) (k / e)^k) + P(1 / k^2) / k, k = 1, 2, ... */")
    print_fit("STIRLING", 64, *solve_stirling())


def print_elementwise() -> None:
    print_fits(ELEMENTWISE_FITS)
    count = 20
    with mp.workprec(64 * count + 64):
        digits = f"{int(2 / mp.pi * 2 ** (64 * (count - 1))):0{16 * count}X}"
    words = [f"0x{digits[i : i + 16]}" for i in range(0, len(digits), 16)]
    print("\n/* 2 / pi in words of 64 bits, of which the first is its whole part */")
    print("#define SB_TWO_OVER_PI_WORDS \\")
    print(", \\\n".join(f"    {', '.join(words[i : i + 4])}" for i in range(0, count, 4)))


def main() -> None:
    is_elementwise = sys.argv[1:] == ["elementwise"]
    target = "elementwise > ops/elementwise" if is_elementwise else "> lanes"
    print(f"/* Made by: python tools/fit_polynomials.py {target}/coefficients.h")
    print(" * Lowest power first. Errors are those of the fit, before any rounding of a step. */")
    print("#pragma once\n/* clang-format off */")
    (print_elementwise if is_elementwise else print_lanes)()
    print("\n/* clang-format on */")


if __name__ == "__main__":
    main()
