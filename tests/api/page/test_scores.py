"""What the page calls a score."""

import re

from playwright.sync_api import expect

from .hands import show


def test_a_lower_bound_and_a_judges_grades_are_not_shown_as_plain_accuracy(page, service, model):
    model.script(re.compile("You are a grader"), '{"correct": true}')
    asked = {"questions": ["a", "b"], "expected": ["Answer to: a", "Put in quite other words"]}
    by_rule = service.wait(service.submit(**asked))
    show(page, by_rule)
    expect(page.get_by_text("at least 50")).to_be_visible()
    expect(page.get_by_text("This is a lower bound")).to_be_visible()

    judged = service.wait(service.submit(**asked, judge="Be fair.", fresh=True))
    page.goto(f"{service.url}/#/batches/{judged['id']}")
    expect(page.get_by_text("The model graded its own answers")).to_be_visible()
    expect(page.get_by_text("Passed by the judge")).to_be_visible()

    page.goto(f"{service.url}/#/compare/{by_rule['id']}/{judged['id']}")
    expect(page.get_by_text("A was scored by the rule and B by the judge")).to_be_visible()
