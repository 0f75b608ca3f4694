"""The public surface, which may only grow. This adds what is new to surface.txt:

    python -m tests.upgrades.surface [--release]

It refuses to drop anything. With --release, it looks at the release and not at today's askq.
In the file, each owner is followed by its members, and each member by the facts that must stay
true of it. The exception is `required`, which may go but never come.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.api.serving import serve
from tests.model_server import ModelServer
from tests.stack import Askq, RedisServer

from . import release, served_surface

SNAPSHOT = Path(__file__).with_name("surface.txt")


def survey(askq):
    """{owner: {member: facts}} of the askq that these commands run. They need an ASKQ_REDIS."""
    (askq.folder / "documents").mkdir()
    askq.write("documents/a.txt", "A document.")
    askq.start("worker", "--docs", "documents")
    with serve(askq) as service:
        script = [sys.executable, "-P", Path(__file__).with_name("python_surface.py")]
        found = [
            *json.loads(subprocess.check_output(script, env=askq.env)),
            *served_surface.of_routes(service),
            *served_surface.of_answer_files(service),
            *served_surface.of_metrics(service),
            *served_surface.of_health_check(service, askq.env),
        ]
    surface = {}
    for owner, member, facts in found:
        members = surface.setdefault(owner, {})
        if member or facts:
            members.setdefault(member or "itself", set()).update(facts)
    return surface


def broken(promised, offered):
    """Each way in which a program that was written for `promised` would fail on `offered`."""
    for owner, before in promised.items():
        if (now := offered.get(owner)) is None:
            yield f"{owner} is gone"
            continue
        for member, facts in before.items():
            if member not in now:
                yield f"{owner}: {member} is gone"
            elif lost := facts - now[member] - {"required"}:
                yield f"{owner}: {member} was [{_listed(lost)}], and is [{_listed(now[member])}]"
        for member, facts in now.items():
            if "required" in facts - before.get(member, set()):
                yield f"{owner}: {member} has become required"


def loads(text):
    surface = {}
    for line in text.splitlines():
        if line.startswith(" "):
            member, _, facts = line.strip().partition(" = ")
            surface[next(reversed(surface))][member] = set(filter(None, facts.split(", ")))
        else:
            surface[line] = {}
    return surface


def dumps(surface):
    lines = []
    for owner, members in sorted(surface.items()):
        lines.append(owner)
        for member, facts in sorted(members.items()):
            lines.append(f"    {member} = {_listed(facts)}" if facts else f"    {member}")
    return "\n".join(lines) + "\n"


def rewrite(snapshot, offered):
    if faults := [*broken(loads(snapshot.read_text()), offered)]:
        sys.exit("\n".join([*faults, f"{snapshot.name} may only grow, so it is left as it was."]))
    snapshot.write_text(dumps(offered))


def _listed(facts):
    return ", ".join(sorted(facts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Add what is new to surface.txt.")
    parser.add_argument("--release", action="store_true", help="look at the release")
    is_release = parser.parse_args().release
    with tempfile.TemporaryDirectory() as code, tempfile.TemporaryDirectory() as folder:
        env = release.unpack(Path(code)) if is_release else {}
        with (
            ModelServer() as model,
            RedisServer(Path(folder, "redis")) as redis,
            Askq(Path(folder), **model.env, **env, ASKQ_REDIS=redis.url) as askq,
        ):
            rewrite(SNAPSHOT, survey(askq))
