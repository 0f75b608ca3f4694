"""Options mean the same as keywords, as variables and as they are typed."""

import pytest

from askq.core.errors import Refusal
from askq.core.job import Job
from askq.local.in_process.options import Options


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({"critique": 1}, {"critique": 1}),
        ({"critique": True}, {"critique": 7}),
        ({"critique": "1"}, {"critique": 7}),
        ({"critique": "False"}, {}),
        ({"critique": False, "critique_threshold": 9}, {"critique": 9}),
        ({"param": ["seed=1", "stop=a b"]}, {"params": {"seed": 1, "stop": "a b"}}),
        ({"params": {"seed": 1}, "param": "seed=2"}, {"params": {"seed": 1}}),
        ({"param": [], "max_cost": "2", "timeout": None}, {"max_cost": 2}),
    ],
)
def test_settings_are_read_in_each_of_their_forms(options, settings):
    assert Job.of(options).settings.given() == settings


def test_run_reads_the_variables_that_the_command_reads(monkeypatch):
    for name, value in {"PARAM": "seed=1 top_p=0.5", "MAX_COST": "3", "DEDUPE": "1"}.items():
        monkeypatch.setenv(f"ASKQ_{name}", value)
    given = Options({"max_cost": 2}).job.settings.given()
    assert given == {"params": {"seed": 1, "top_p": 0.5}, "max_cost": 2, "dedupe": True}
    monkeypatch.setenv("ASKQ_WEB_ALLOW", "wiki.corp docs.corp:8080")
    assert Options({}).worker == {"web_allow": ["wiki.corp", "docs.corp:8080"]}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"max_cost": -1}, "^--max-cost: "),
        ({"report": "above"}, "^--report: .*'inside' or 'beside'"),
        ({"sample": 0}, "^--sample: "),
        ({"metadata": "[1]"}, "^--metadata: "),
        ({"metadata": "{"}, "^--metadata: "),
        ({"param": ["seed"]}, "NAME=VALUE"),
        ({"schema": "absent.json"}, "cannot be read"),
        ({"scorer": "a.py:f", "judge": "Right?"}, "only one"),
    ],
)
def test_a_mistake_names_its_option(options, said):
    with pytest.raises(Refusal, match=said):
        Job.of(options)
