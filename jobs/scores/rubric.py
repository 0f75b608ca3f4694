"""The cells that a rubric names. A row keeps them as text, since a worker reads no file's cells."""

import re

from ...agent.judge import OF_THE_CASE, PLACE
from ...core.errors import Refusal
from ...core.words import the
from ...sheets import Layout, Row
from ...sheets.cells import shown
from ...sheets.columns import fold
from ...store.questions import Question

# Not the braces of LaTeX, of a set or of JSON.
_MEANT_AS_A_NAME = re.compile(r"(?<![\w}\\^])\{(?![a-z]\})[^\W\d][\w -]*\}")


class Rubric:
    """Raises Refusal if it names a column that is not there."""

    def __init__(self, text: str | None, stored_layout: str) -> None:
        layout = Layout.loads(stored_layout) if stored_layout else Layout("jsonl", ("question",))
        self._layout, self._places = layout, dict[str, int]()
        columns = [*map(fold, layout.columns)]
        for place in PLACE.finditer(text or ""):
            if not (name := place[2]) or name.isspace():
                continue
            if name in layout.columns:
                self._places[name] = layout.columns.index(name)
            elif fold(name) in columns:
                self._places[name] = columns.index(fold(name))
            elif name.casefold() not in OF_THE_CASE and _MEANT_AS_A_NAME.match(
                place.string, place.start()
            ):
                listed = ", ".join(filter(None, layout.columns))
                raise Refusal(
                    f"{the.judge} names {{{name[:100]}}}, which is no column. The columns are:"
                    f" {listed[:1000]}. Write {{{{word}}}} where {{word}} itself is meant."
                )

    def given_to(self, question: Question) -> Question:
        if not (self._places or question.rubric_cells):
            return question
        cells = self._layout.unpack(Row(question.text, question.cells))
        named = {name: shown(cells[at]).strip() for name, at in self._places.items()}
        return question._replace(rubric_cells=named)
