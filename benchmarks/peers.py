"""The same work on askq, on other agent frameworks, on plain Celery and on bare aiohttp."""

import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

from .chart import bar_chart
from .report import in_turn, parser_for, print_machine, print_table, ratios, spread
from .trial import ROOT, Trial, run_askq, run_contender
from .work import Work

ENVIRONMENT = ROOT / "benchmarks/.peers"
REQUIREMENTS = ROOT / "benchmarks/contenders/requirements.txt"
CHART = ROOT / "docs/cpu.svg"

IN_MEMORY = {
    "LangGraph": "langgraph",
    "OpenAI Agents SDK": "openai_agents",
    "PydanticAI": "pydantic_ai",
}
PEERS = IN_MEMORY | {"Celery, blocking": "celery"}
FLOOR = "bare aiohttp"


def peers_python() -> Path:
    """The peers' interpreter. Their environment is made anew when the requirements change."""
    python, installed = ENVIRONMENT / "bin/python", ENVIRONMENT / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing the peers in {ENVIRONMENT}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", REQUIREMENTS], check=True)
        installed.write_text(REQUIREMENTS.read_text())
    return python


def versions(python: Path) -> str:
    listing = [python, "-m", "pip", "list", "--format", "json", "--disable-pip-version-check"]
    found = {
        each["name"].replace("_", "-"): each["version"]
        for each in json.loads(subprocess.check_output(listing))
    }
    names = re.findall(r"^[\w-]+", REQUIREMENTS.read_text(), re.MULTILINE)
    return ", ".join(f"{name} {found[name]}" for name in names)


def print_comparison(trials: dict[str, list[Trial]], cpu_ms: dict[str, list[float]]) -> None:
    best = [min(each) for each in zip(*(cpu_ms[name] for name in IN_MEMORY), strict=True)]
    floor = [trial.wall_s for trial in trials[FLOOR]]
    print_table(
        [
            {
                "": name,
                "CPU ms per question": spread(cpu_ms[name]),
                "against the best in memory": ratios(cpu_ms[name], best),
                "wall s": spread((t.wall_s for t in each), ".1f"),
                "against the floor": ratios((t.wall_s for t in each), floor),
                "peak RSS, MB": spread((t.peak_mb["all"] for t in each), ".0f"),
                "model server, of a core": spread((t.server_share for t in each), ".0%"),
                "extra calls": spread((t.extra_calls for t in each), ".0f"),
            }
            for name, each in trials.items()
        ]
    )


def print_processes(trials: list[Trial]) -> None:
    print_table(
        [
            {
                "askq's process": role,
                "CPU ms per question": spread(t.cpu_ms[role] for t in trials),
                "peak RSS, MB": spread((t.peak_mb[role] for t in trials), ".0f"),
            }
            for role in ("worker", "redis", "command", "keeper")
        ]
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--questions", type=int, default=Work.count)
    parser.add_argument("--concurrency", type=int, default=Work.concurrency)
    parser.add_argument("--latency", type=float, default=Work.latency_s, help="seconds a call")
    parser.add_argument("--chart", action="store_true", help=f"write {CHART.relative_to(ROOT)}")
    options = parser.parse_args()
    work, python = Work(options.questions, options.concurrency, options.latency), peers_python()

    print(f"{work}.")
    print_machine(options.rounds)
    peers = {name: partial(run_contender, module, work, python) for name, module in PEERS.items()}
    trials = in_turn(
        options.rounds,
        {"askq": partial(run_askq, work), **peers, FLOOR: partial(run_contender, "floor", work)},
    )
    cpu_ms = {name: [trial.cpu_ms.total() for trial in each] for name, each in trials.items()}
    print_comparison(trials, cpu_ms)
    print_processes(trials["askq"])
    print(f"Peers: {versions(python)}.")
    if options.chart:
        CHART.write_text(
            bar_chart("CPU milliseconds per question (less is better)", cpu_ms, "askq")
        )


if __name__ == "__main__":
    main()
