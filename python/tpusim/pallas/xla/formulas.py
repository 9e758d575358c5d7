"""JAX's elementwise primitives in the kernel language. Only their time matters, so a formula may stand for its like."""

from collections.abc import Sequence

from tpusim.pallas.xla.graph import Formula, working_type

_SAME_NAME = "abs ceil cos erf exp exp2 floor log log1p round rsqrt sin sqrt tanh"
# Horner's rule on a polynomial of degree 8, which is about what XLA expands a special function to.
_POLYNOMIAL = "(" * 8 + "{0}" + " * {0} + 3)" * 8
_SPECIAL = "acos acosh asin asinh atan atanh bessel_i0e bessel_i1e digamma erf_inv erfc lgamma"

_ARITHMETIC = {
    **{name: name + "({0})" for name in _SAME_NAME.split()},
    **dict.fromkeys(_SPECIAL.split(), f"log({_POLYNOMIAL})"),
    "add": "{0} + {1}",
    "add_any": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "rem": "rem({0}, {1})",
    "pow": "exp(log({0}) * f32({1}))",
    "max": "max({0}, {1})",
    "min": "min({0}, {1})",
    "clamp": "min(max({0}, {1}), {2})",
    "neg": "-{0}",
    "sign": "min(max({0}, -1), 1)",
    "square": "{0} * {0}",
    "one_minus_square": "1 - {0} * {0}",
    "reciprocal": "reciprocal({0})",
    "cbrt": "exp(log({0}) * 0.3)",
    "expm1": "exp({0}) - 1",
    "log2": "log({0})",
    "logistic": "reciprocal(1 + exp(-{0}))",
    "sinh": "exp({0}) - exp(-{0})",
    "cosh": "exp({0}) + exp(-{0})",
    "tan": "sin({0}) / cos({0})",
    "atan2": "sin({0} / {1})",
    "nextafter": "{0} + {1}",
    "reduce_precision": "round({0})",
    "shift_left": "{0} << {1}",
    "shift_right_arithmetic": "{0} >> {1}",
    "shift_right_logical": "shift_logical({0}, {1})",
    "population_count": "{0} & 3",
    "clz": "{0} & 3",
    # One of the doubling steps of a cumulative sum, and one of the rounds of the Threefry generator.
    "cumulative_step": "{0} + roll({0}, 1, 1)",
    "threefry_round": "(({1} << 13) | shift_logical({1}, 19)) ^ {0}",
}
_BITWISE = {"and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}", "not": "~{0}"}
_COMPARISONS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in dict(eq="==", ne="!=", lt="<", le="<=", gt=">", ge=">=").items()},
    "eq_to": "{0} == {1}",
    "lt_to": "{0} < {1}",
    "le_to": "{0} <= {1}",
    "is_finite": "abs({0}) < inf",
}
NAMES = (*_ARITHMETIC, *_BITWISE, *_COMPARISONS)


def formula(name: str, operand_types: Sequence[str]) -> Formula:
    """`name` is one of NAMES, or "where"."""
    types = tuple(map(working_type, operand_types))
    if name == "where":
        return Formula("where({0}, {1}, {2})", ("bool", types[1], types[1]), types[1])
    if name in _COMPARISONS:
        return Formula(_COMPARISONS[name], types, "bool")
    if name in _BITWISE:
        types = tuple(operand_types) if operand_types[0] == "bool" else types
        return Formula(_BITWISE[name], types, types[0])
    return Formula("quot({0}, {1})" if (name, types[0]) == ("div", "i32") else _ARITHMETIC[name], types, types[0])
