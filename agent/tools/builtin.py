"""The tools that the default agent has.

The calculator walks a syntax tree, and bounds every number before it works it out.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from datetime import date
from typing import Any

from .tool import Tool, ToolError

MAX_CHARS = 2_000
MAX_DIGITS = 1_000

Number = int | float


def _power(base: Number, exponent: Number) -> Number:
    if base and exponent * math.log10(abs(base)) > MAX_DIGITS:
        raise OverflowError
    return base**exponent


def _bounded(function: Callable[..., Number]) -> Callable[..., Number]:
    """For functions whose time grows with the value of an argument."""

    def call(*args: Number) -> Number:
        if any(abs(arg) > MAX_DIGITS for arg in args):
            raise OverflowError
        return function(*args)

    return call


def _round(number: Number, digits: int = 0) -> Number:
    return round(number, max(-MAX_DIGITS, digits))


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda a, b: a / b,
    ast.FloorDiv: lambda a, b: a // b,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_FROM_MATH = (
    "sqrt cbrt exp log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh"
    " degrees radians hypot floor ceil trunc gcd"
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    **{name: _bounded(getattr(math, name)) for name in ("factorial", "comb", "perm")},
    **{"abs": abs, "min": min, "max": max, "round": _round, "pow": _power, "ln": math.log},
}
_CONSTANTS = {"pi": math.pi, "e": math.e, "tau": math.tau}
_SPELLINGS = str.maketrans(
    {
        "^": "**",
        "\N{MULTIPLICATION SIGN}": "*",
        "\N{DIVISION SIGN}": "/",
        "\N{MINUS SIGN}": "-",
        "\N{GREEK SMALL LETTER PI}": "pi",
        "\n": " ",
    }
)
_TOO_LARGE = 10**MAX_DIGITS


def evaluate(expression: str) -> str:
    if len(expression) > MAX_CHARS:
        raise ToolError(f"the expression is longer than {MAX_CHARS} characters.")
    text = expression.lower().translate(_SPELLINGS).replace("math.", "").strip()
    try:
        # Python's parser would warn, and not fail, on the likes of `1if`.
        if re.search(r"\d[.a-fj]*(and|else|for|if|in|is|not|or)|['\"\\#]", text):
            raise SyntaxError
        value = _value(ast.parse(text, mode="eval").body)
    except OverflowError:
        raise ToolError("the result is too large.") from None
    except ZeroDivisionError:
        raise ToolError("division by zero.") from None
    except (SyntaxError, RecursionError, MemoryError):
        raise ToolError(
            "that is not arithmetic. Use numbers without separators or units, + - * / // % ^,"
            f" {', '.join(_CONSTANTS)} and {', '.join(_FUNCTIONS)}."
        ) from None
    except (ValueError, TypeError) as error:
        raise ToolError(f"{error}.") from None
    return str(value) if isinstance(value, int) else f"{value:z.15g}"


def _value(node: ast.expr) -> Number:
    value: Number | complex
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            value = number
        case ast.Name(id=name) if name in _CONSTANTS:
            value = _CONSTANTS[name]
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            value = _value(operand)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            value = -_value(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*map(_value, args))
        case _:
            raise SyntaxError
    if not isinstance(value, int | float):
        raise ValueError("the result is not a real number")
    if not abs(value) < _TOO_LARGE:
        raise OverflowError
    return value


def _calculate(expression: str) -> str:
    return evaluate(str(expression))


def _today() -> str:
    return date.today().strftime("%Y-%m-%d (%A)")


# The schemas are written out because deriving them would slow every command's start.
calculate = Tool(
    "calculate",
    "Work out an arithmetic expression, such as 1000 * (1 + 0.07) ^ 10 or sqrt(2).",
    {
        "type": "object",
        "properties": {"expression": {"type": "string"}},
        "required": ["expression"],
    },
    _calculate,
    builtin=True,
)

get_current_date = Tool(
    "get_current_date",
    "Return today's date.",
    {"type": "object", "properties": {}},
    _today,
    builtin=True,
)
