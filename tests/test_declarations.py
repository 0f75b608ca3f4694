"""A setting or a reason is declared once, and must reach every front end from there."""

import dataclasses
import json
import re
import subprocess
import sys
from inspect import signature
from typing import get_args

import pytest
import typer
from typer.testing import CliRunner

from askq.agent.steps import StopReason
from askq.api import bodies
from askq.api.client import AsyncClient, Client, options, settings
from askq.api.client.asynchronous import read_step
from askq.api.page_declarations import declarations
from askq.cli.main import app_of
from askq.core.file_options import FileOptions
from askq.core.reasons import PAUSES, REASONS
from askq.core.setting_list import SETTINGS
from askq.store.marks import MARKS

COMMANDS = typer.main.get_command(app_of()).commands
ON_THE_PAGE = json.loads(re.match(r"export const SETTINGS = (.*);", declarations())[1])


def variables_of(command):
    return {(option.opts[0], option.envvar) for option in COMMANDS[command].params}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_reaches_every_front_end(name):
    can_change = not SETTINGS[name].about.fixed
    if name != "tools":  # On the command line, --tools names the worker's file.
        word = name.replace("params", "param")
        option = (f"--{word.replace('_', '-')}", f"ASKQ_{word.upper()}")
        for command in ("run", "submit", "ask", "chat"):
            assert option in variables_of(command), command
        for command in ("resume", "retry"):
            assert (option in variables_of(command)) == (can_change and name != "model"), command
    for body in (bodies.NewRun, bodies.NewBatch, bodies.Upload, bodies.Retry):
        assert name in body.model_json_schema()["properties"]
    assert name in options.Options.__annotations__
    assert (name in settings.Limits.__annotations__) == can_change
    assert ON_THE_PAGE[name]["label"]


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(FileOptions)])
def test_a_file_option_reaches_every_front_end(name):
    for command in ("run", "submit"):
        assert (f"--{name.replace('_', '-')}", f"ASKQ_{name.upper()}") in variables_of(command)
    assert name in bodies.Upload.model_json_schema()["properties"]
    for client in (Client, AsyncClient):
        keywords = [*options.FileOptions.__annotations__, *signature(client.submit_file).parameters]
        assert name in keywords, "add it to api/client/options.py"


def test_each_reason_has_a_mark_of_its_own_and_a_remedy_that_can_be_taken():
    assert len(MARKS) == len(REASONS) + len([mark for mark in MARKS if mark.islower()])
    assert {*get_args(StopReason)} == {n for n, r in REASONS.items() if r.status == "stopped"}
    remedies = [r.raise_setting for r in REASONS.values()]
    remedies += [pause.change_setting for pause in PAUSES.values()]
    assert not [name for name in filter(None, remedies) if SETTINGS[name].about.fixed]


def test_help_is_made_from_the_declarations_without_a_heavy_import():
    code = "import sys, askq.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "askq.core.setting_list" in loaded
    assert not {"pydantic", "redis", "celery", "openai"} & {*loaded}


@pytest.mark.parametrize(
    "step",
    [
        {"kind": "hologram", "iteration": 2, "colour": "blue"},
        {"kind": "note", "iteration": 2, "cause": "a newer cause", "content": ""},
        {"kind": "end", "iteration": 2, "status": "succeeded", "colour": "blue"},
    ],
)
def test_the_client_reads_steps_of_a_newer_service(step):
    read = read_step(json.dumps(step))
    assert (read.kind, read.iteration) == (step["kind"], 2)


def test_help_shows_every_option_once_in_groups_with_the_common_ones_first():
    shown = CliRunner().invoke(app_of(), ["run", "--help"]).output
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", shown, re.MULTILINE)
    declared = [max(each.opts, key=len) for each in COMMANDS["run"].params[1:]]
    assert sorted(flags) == sorted([*declared, "--help"])
    assert flags[:2] == ["--out", "--max-cost"]
    assert shown.index("Common options:") < shown.index("Input:") < shown.index("Worker:")
