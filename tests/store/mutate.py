"""Deletes each guard of the Lua scripts in turn, and lists those whose loss fails no quick test.

    python -m tests.store.mutate [SCRIPT ...]

A guard is the condition of an `if` or `elseif`, each side of an `and` or `or` in one, and an
'NX'. A lone condition is tried as true and as false. No file is changed. Exits 1 if a guard
survives that HARMLESS does not explain.
"""

import os
import re
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from askq.store.connection import scripts as lua

HERE = Path(__file__).parent
QUICK_TESTS = sorted(
    (path for path in HERE.glob("test_*.py") if path.name != "test_machine.py"),
    key=lambda path: (not path.name.startswith("test_script"), path),
)

OUTCOMES = {0: "pass", 1: "fail", -signal.SIGALRM: "hang"}

HARMLESS = {
    "prelude/runs: to == 'q' -> true": "A cursor that is too far back only makes a search longer.",
    "prelude/runs: moved > 0 -> true": "The marks are written again as they were.",
    "prelude/batches: state == 'running' -> true": "These fields count only while a batch runs.",
    """migrate: text:find('"failed":true', 1, true) -> true""": "It only saves parsing.",
    "feed: room <= 0 -> false": "With no room, the loop below sends nothing.",
    "feed: holder ~= OPERATOR -> true": "It is taken out of a set that it is not in.",
    "feed: #holders > 1 -> true": "The operator's turns are counted when no key waits.",
    "prelude/shares: not next(waiting) -> false": "The operator is found to be the only one.",
    "outages: b.o > 0 -> true": "The next call finds out again that the model is down.",
    "prelude/outages: not next(outages) -> false": "An empty table is stored, and reads the same.",
    "prelude/outages: 'NX' -> nothing": "The batch is looked at a little sooner.",
    "outages: row -> true": "Runs are woken, and parked again.",
    "outages: outage.reason == 'down' -> true": "Runs are woken, and parked again.",
    "web: not next(note) -> false": "An empty note is stored, and reads the same.",
    "score: mark ~= scored.mark -> true": "A run is moved to the mark that it has.",
    "tend: mark_of(run) == 'w' -> true": "At most, the next wave is gathered a little sooner.",
    "purge: b.state ~= 'deleting' -> true": "Each of the first steps is safe to repeat.",
    "admit: has_gone(call('ZRANGE', flying, place, place)[1]) -> true": "It only saves a search.",
    "prelude/learning: gate.token_ms > 0 -> true": "With no limit on tokens, 0 is added.",
    "append: batch.message ~= 0 -> true": "A message that is not there is deleted.",
    "append: r.failed_at > 0 -> true": "Counts that are not there are deleted.",
    "append: r.token ~= token -> true": "A run that is held has no ending at its next place.",
    "prelude/basics: found[fields[i]] ~= fields[i + 1] -> true": "It is written again as it was.",
    "prelude/money: worst_cost > 0 -> true": "0 is charged.",
    "prelude/money: amount ~= r[field] -> true": "0 is charged.",
    "prelude/budget: amount == 0 -> false": "0 is added.",
    "prelude/money: amount == 0 -> false": "0 is held back.",
}
"""Mutants that change nothing that a caller can see, and why."""


class Mutant(NamedTuple):
    script: str
    start: int
    end: int
    replacement: str

    @property
    def line(self):
        return source_of(self.script).count("\n", 0, self.start) + 1

    def __str__(self):
        guard = " ".join(source_of(self.script)[self.start : self.end].split())
        return f"{self.script}: {guard.strip(', ')} -> {self.replacement or 'nothing'}"

    def install(self):
        """From now on, this process sends Redis the script without its guard."""
        source = source_of(self.script)
        mutated = source[: self.start] + self.replacement + source[self.end :]
        files = lua.lua_files() | {self.script: mutated}
        lua.lua_files = files.copy
        lua.scripts.cache_clear()


def source_of(script):
    return lua.lua_files()[script]


def mutants_of(script):
    source = source_of(script)
    code = re.sub(r"'[^'\n]*'|\"[^\"\n]*\"|--.*", lambda text: "_" * len(text[0]), source)
    for found in re.finditer(r"\b(?:else)?if\s+(.+?)\s+then\b", code, re.DOTALL):
        span = found.span(1)
        for each in [*_operands(code, *span)] or [(*span, "true"), (*span, "false")]:
            yield Mutant(script, *each)
    for found in re.finditer(r", 'NX'", source):
        yield Mutant(script, *found.span(), "")


def _operands(code, start, end):
    """Each operand of the `and`s and `or`s in a condition, with the value that deletes it."""
    outer = code[start:end]
    while (flatter := re.sub(r"\([^()]*\)", lambda m: "#" * len(m[0]), outer)) != outer:
        outer = flatter
    for word, neutral in (("or", "false"), ("and", "true")):
        if cuts := [at for cut in re.finditer(rf"\s+{word}\s+", outer) for at in cut.span()]:
            edges = [start, *(start + at for at in cuts), end]
            for span in zip(edges[::2], edges[1::2], strict=True):
                yield from [*_operands(code, *span)] or [(*span, neutral)]
            return
    if not outer.strip("#"):
        yield from _operands(code, start + 1, end - 1)


def outcome(mutant=None, patience_s=0):
    """Whether the quick tests "pass", "fail" or "hang". A fork imports no library again."""
    if not (child := os.fork()):
        try:
            os.setpgid(0, 0)
            signal.alarm(patience_s)
            os._exit(_run_tests(mutant))
        finally:
            os._exit(pytest.ExitCode.INTERNAL_ERROR)
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)  # A test that hung has left its Redis.
    if code not in OUTCOMES:
        sys.exit(f"pytest ended with {code}, which says nothing of {mutant or 'the scripts'}.")
    return OUTCOMES[code]


def _run_tests(mutant):
    options = "-xq --assert=plain --tb=line --timeout=0 -p no:cacheprovider"
    if mutant:
        mutant.install()
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    code = pytest.main([*options.split(), *map(str, QUICK_TESTS)])
    sys.stdout.flush()
    return code


def main(names):
    import tests.conftest  # noqa: F401

    started = time.monotonic()
    if outcome() != "pass":
        sys.exit("The tests must pass with every guard in place.")
    patience_s = round(10 + 4 * (time.monotonic() - started))
    mutants = [each for name in names or lua.lua_files() for each in mutants_of(name)]
    survivors = []
    for mutant in mutants:
        match outcome(mutant, patience_s):
            case "hang":
                print(f"Hangs: {mutant} (line {mutant.line})", flush=True)
            case "pass":
                survivors.append(mutant)
                why = HARMLESS.get(str(mutant), "A TEST IS MISSING.")
                print(f"Survives: {mutant} (line {mutant.line})\n    {why}", flush=True)
    guards = len({mutant[:3] for mutant in mutants})
    print(f"{guards} guards, {len(mutants)} mutants, {len(survivors)} survivors.")
    sys.exit(any(str(mutant) not in HARMLESS for mutant in survivors))


if __name__ == "__main__":
    main(sys.argv[1:])
