"""A condition on a row, written as for pandas' `query`. It is parsed, and never run as code."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from .comparing import Quoted, are_equal, holds_in, is_true, order_of
from .errors import Refusal

MAX_CHARS = 10_000
MAX_DEPTH = 20
"""Of parentheses and `not`, one inside another."""

_TOKEN = re.compile(
    r"""(?P<number>[-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?%?(?![\w.]))
    |(?P<word>[^\W\d]\w*)
    |`(?P<name>(?:[^`]|``)+)`
    |(?P<text>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\u2018[^\u2019]*\u2019|“[^”]*”)
    |(?P<sign>[=!<>]=|&&?|\|\|?|[<>()\[\],~])
    |(?P<other>\S)""",
    re.VERBOSE | re.DOTALL,
)
_SIGNS = {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not"} | {
    word: word for word in ("and", "or", "not", "in")
}
_CONSTANTS = {"true": True, "false": False, "none": None}
_ORDERS = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}
_ADVICE = {
    "=": "To compare, write ==.",
    ".": "It takes no methods. Write name == '' for an empty cell, and 'word' in name to search.",
    **dict.fromkeys("'\"`", "Close the quotation."),
}


class Name(NamedTuple):
    written: str


class Test(NamedTuple):
    """Each side is a Name, a value or a list of values. A name alone has the sign "is"."""

    left: Any
    sign: str
    right: Any = None

    @property
    def names(self) -> list[str]:
        return [side.written for side in (self.left, self.right) if isinstance(side, Name)]

    def holds(self, values: Mapping[str, Any]) -> bool:
        left, right = (
            values[side.written] if isinstance(side, Name) else side
            for side in (self.left, self.right)
        )
        match self.sign:
            case "is":
                return is_true(left)
            case "==":
                return are_equal(left, right)
            case "in":
                return holds_in(left, right)
            case _:
                return order_of(left, right) in _ORDERS[self.sign]


class _Joined(NamedTuple):
    by: str
    """and, or, or not."""
    parts: "list[Test | _Joined]"


class _Token(NamedTuple):
    kind: str
    """"name", "value", "other", "end", or the sign itself."""
    value: Any
    start: int
    end: int


class Condition:
    """Raises Refusal, which says what is wrong and where."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._parsed = _parsed(text)
        self.tests = self._parsed.tests
        self.names = [*dict.fromkeys(name for test in self.tests for name in test.names)]
        """As they are written, without backticks."""

    def holds(self, values: Mapping[str, Any]) -> bool:
        """Raises Refusal if that hangs on a value that cannot be compared, as in "soon" > 3."""
        return bool(self.may_hold({name: values.get(name) for name in self.names}))

    def may_hold(self, values: Mapping[str, Any]) -> bool | None:
        """As `holds`, but None if it hangs on a value that is not among these."""
        if isinstance(outcome := _outcome(self._parsed.root, values), Refusal):
            raise outcome
        return outcome

    def renamed(self, names: Mapping[str, str]) -> str:
        """Its text, with these names for those that are written."""
        text = self.text
        for kind, name, start, end in reversed(self._parsed.tokens):
            if kind == "name" and (new := names[name.written]) != name.written:
                text = f"{text[:start]}`{new.replace('`', '``')}`{text[end:]}"
        return text


def _outcome(node: Test | _Joined, values: Mapping[str, Any]) -> bool | Refusal | None:
    if isinstance(node, Test):
        try:
            return node.holds(values) if all(name in values for name in node.names) else None
        except Refusal as refusal:
            return Refusal(f"In {' and '.join(node.names)}, {refusal.message}.")
    outcomes = [_outcome(part, values) for part in node.parts]
    if node.by == "not":
        return not outcomes[0] if isinstance(outcomes[0], bool) else outcomes[0]
    if (deciding := node.by == "or") in outcomes:
        return deciding
    refusals = (each for each in outcomes if isinstance(each, Refusal))
    return next(refusals, None if None in outcomes else not deciding)


def _token(found: re.Match[str]) -> _Token:
    text, span = found[0], found.span()
    match found.lastgroup:
        case "number":
            return _Token("value", text if "%" in text else Decimal(text), *span)
        case "text":
            return _Token("value", Quoted(re.sub(r"""\\(['"\\])""", r"\1", text[1:-1])), *span)
        case "name":
            return _Token("name", Name(text[1:-1].replace("``", "`")), *span)
        case "word" if text.lower() in _CONSTANTS:
            return _Token("value", _CONSTANTS[text.lower()], *span)
        case "word" if text.lower() not in _SIGNS:
            return _Token("name", Name(text), *span)
        case "other":
            return _Token("other", text, *span)
        case _:
            return _Token(_SIGNS.get(text.lower(), text), text, *span)


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARS:
            raise Refusal(f"The condition has over {MAX_CHARS:,} characters. Shorten it.")
        self._text, self._at = text, 0
        self.tokens = [*map(_token, _TOKEN.finditer(text)), _Token("end", "", len(text), len(text))]
        self.tests: list[Test] = []
        self.root = self._either(0)
        self._expect("a comparison, `and` or `or`", "end")
        if not all(test.names for test in self.tests):
            raise Refusal(
                "A part of the condition names no column. Put a name with spaces in backticks,"
                " as in `Order total` > 100, and several values in a list: kind in ['a', 'b']."
            )

    def _either(self, depth: int) -> Test | _Joined:
        return self._joined("or", lambda: self._joined("and", lambda: self._single(depth)))

    def _joined(self, by: str, part: Callable[[], Test | _Joined]) -> Test | _Joined:
        parts = [part()]
        while self._take(by):
            parts.append(part())
        return _Joined(by, parts) if parts[1:] else parts[0]

    def _single(self, depth: int) -> Test | _Joined:
        if depth > MAX_DEPTH:
            raise Refusal(f"The condition is nested more than {MAX_DEPTH} deep. Simplify it.")
        if self._take("not"):
            return _Joined("not", [self._single(depth + 1)])
        if self._take("("):
            inner = self._either(depth + 1)
            self._expect("a closing parenthesis", ")")
            return inner
        left, chain = self._side(), list[Test | _Joined]()
        while sign := self._take("==", "!=", "in", "not", *_ORDERS):
            if sign.kind == "not":
                self._expect("`in`", "in")
            right = self._listed() if sign.kind not in _ORDERS else None
            right = self._side() if right is None else right
            chain.append(self._compared(left, sign.kind, right))
            left = right
        return _Joined("and", chain) if chain else self._test(left, "is")

    def _compared(self, left: Any, sign: str, right: Any) -> Test | _Joined:
        if sign in ("!=", "not"):
            return _Joined("not", [self._compared(left, "==" if sign == "!=" else "in", right)])
        items: Any = right
        if isinstance(right, list) and (right or sign == "=="):
            return _Joined("or", [self._test(left, "==", item) for item in items or [None]])
        if sign == "in" and not isinstance(right, Name):
            raise Refusal("In the condition, `in` needs a list, as in kind in ['a', 'b'].")
        return self._test(left, sign, right)

    def _test(self, left: Any, sign: str, right: Any = None) -> Test:
        self.tests.append(Test(left, sign, right))
        return self.tests[-1]

    def _side(self) -> Any:
        return self._expect("a name or a value", "name", "value").value

    def _listed(self) -> list[Any] | None:
        if not (opening := self._take("[", "(")):
            return None
        closing, items = "]" if opening.kind == "[" else ")", list[Any]()
        while not self._take(closing):
            items.append(self._expect("a number, or text in quotation marks", "value").value)
            if self.tokens[self._at].kind != closing:
                self._expect(f"a comma or {closing}", ",")
        return items

    def _take(self, *kinds: str) -> _Token | None:
        if (token := self.tokens[self._at]).kind not in kinds:
            return None
        self._at += 1
        return token

    def _expect(self, wanted: str, *kinds: str) -> _Token:
        if token := self._take(*kinds):
            return token
        kind, value, start, _ = self.tokens[self._at]
        if kind == "end":
            raise Refusal(f"The condition ends where it needs {wanted}.")
        advice = _ADVICE.get(value, "") if kind == "other" else ""
        if kind == "name" and self.tokens[self._at - 1].kind == "name":
            advice = "Put a name with spaces in backticks, as in `Order total` > 100."
        raise Refusal(
            f"The condition needs {wanted} at character {start + 1},"
            f" where it has: {self._text[start : start + 30]}\n{advice}".strip()
        )


_parsed = lru_cache(maxsize=256)(_Parser)
