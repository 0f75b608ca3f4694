"""What an answer is worked out from, apart from its question, and what a change in that means."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter
from pydantic_core import to_json

from ...agent.evidence.citing import prompt_and_tools
from ...agent.plan import Plan
from ...agent.tools.digest import digest_of, documents_of, helpers_digest
from ...agent.web.tools import SEARCH_WEB
from ...core.caller import calling_key
from ...core.document_sets import NONE, OF_THE_OPERATOR, Used
from ...core.settings import Settings
from ...core.words import the
from ...documents.index import Index
from ...store.records import AgentInfo, Batch
from ...store.store import Store
from ...store.submitting import Submission

_FILE = "basis"
_SWITCHES = ("cite", "no_tools", "web")
"""Each is a term only when it is set, so that the digests of older batches stay as they were."""
_TOLD = ("agent", "tools", "code", "documents", "params")
_GRID: list[object] = [None, "columns"]
_MIXED = "mixed"
OTHER_PARAMS = f"{the.params} has changed"
LOCAL = "local"
"""As a provider: the address of askq's own model server is another each time."""


@dataclass(frozen=True)
class Parts:
    """Digests of all that may change. None stands for what the fleet's workers do not tell."""

    agent: str | None = None
    """The model, prompt and schema that are a fleet's own."""
    tools: str | None = None
    """Which there are, and from which file or servers."""
    code: str | None = None
    documents: str | None = None
    params: str = ""
    offered: str | None = None
    """As `tools`, but wherever their file lies."""
    providers: list[str] | None = None
    """Their addresses. A grid has `of_columns` instead."""
    helpers: str | None = None
    """What the tools use in their own files. It counts as code, where both sides tell it."""
    of_columns: dict[str, list[str]] | None = None
    """The providers of a grid's columns, by the digests of their terms."""
    sets: dict[str, str] | None = None
    """The version of each set of documents, by its label. `documents` is a worker's folder."""
    search: bool | None = None
    """Whether a fleet's grid has a search service, if it has a column that uses the web."""

    def at(self, providers: list[list[str]], of_columns: Sequence[str]) -> Self:
        """With the providers of each column, or else of the batch."""
        if not of_columns:
            return replace(self, providers=providers[0] or None)
        known = {c: each for c, each in zip(of_columns, providers, strict=True) if each}
        return replace(self, of_columns=known)

    def has_other_code(self, old: "Parts") -> bool:
        pairs = ((self.code, old.code), (self.helpers, old.helpers))
        return any(None not in (a, b) and a != b for a, b in pairs)


class Change(NamedTuple):
    """Between an earlier batch and the one that is asked for now."""

    bar: str = ""
    """Why none of its answers can be kept."""
    code: bool = False
    params: bool = False
    documents: bool = False
    provider: bool = False
    is_unsure: bool = False
    moved: frozenset[str] = frozenset()
    """The digests of the columns whose answers cannot be kept, being another provider's."""

    @classmethod
    def of_all(cls, changes: Iterable["Change"]) -> "Change":
        each = [*changes]
        holds = map(any, zip(*(change[1:-1] for change in each), strict=True))
        moved = frozenset(digest for change in each for digest in change.moved)
        return cls._make(["", *holds, moved]) if each else cls()


@dataclass
class Recipe:
    terms: list[object]
    """The agent, model, prompt and schema. Batches that differ in these share no answer."""
    parts: Parts
    """The rest, which may be mended while a batch goes on: see `since`."""
    documents: Index | None = None
    """If they are on this machine."""
    plans: Sequence[Plan] = ()
    """For a command's own worker: that of each column, or else of the batch."""
    of_columns: Sequence[str] = ()
    """In a grid each column has terms of its own, and these are their digests."""
    alone: Sequence["Recipe"] = ()
    """For a command's own worker: that of a batch which asks only one column, for each."""
    sets: Sequence[Used] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(to_json(self.terms)).hexdigest()

    def names(self, questions: str, cells: str) -> list[str]:
        """For rows with these digests. Each stands for the last batch that had this recipe.

        The first is for the same questions, and the others for the very same rows: with any parts,
        with these tools and parameters, and at this provider too. So going back costs nothing.
        """
        asked, parts = f"{self.digest} {questions}", self.parts
        rows = f"file {asked} {cells}"
        setup = f"{rows} {parts.agent} {parts.tools} {parts.params}"
        return [f"questions {asked}", rows, setup, f"{setup} {parts.providers}"]

    @classmethod
    def of_plan(
        cls,
        agent: str,
        plan: Plan,
        columns: Sequence[Plan],
        sources: list[object],
        texts: list[bytes],
        *,
        is_local: bool,
    ) -> Self:
        """`sources` say where the tools come from, their file first. `texts` are those files."""
        s, tools = plan.settings, plan.tools.values()
        index = next((tool.documents for tool in tools if tool.documents), None)
        own = digest_of(t for t in tools if t.scripts or not t.builtin)
        _, names = prompt_and_tools(plan)
        parts = Parts(
            agent="",
            tools=_digest([names, sources]),
            code=_digest([own, *map(bytes.hex, texts)]),
            documents=documents_of(tools),
            params=_params(s.params),
            offered=_digest([names, sources[1:]]),
            helpers=helpers_digest(tools),
        )
        of_columns = [
            _digest([_terms_of(each), prompt_and_tools(each)[1], _params(each.settings.params)])
            for each in columns
        ]
        terms = [agent, *(_GRID if columns else _terms_of(plan))]
        providers = [[LOCAL if is_local else p.model.provider.name] for p in columns or [plan]]
        parts = parts.at(providers, of_columns)
        alone = [cls.of_plan(agent, p, (), sources, texts, is_local=is_local) for p in columns]
        return cls(terms, parts, index, columns or [plan], of_columns, alone)

    @classmethod
    async def of_fleet(cls, store: Store, submission: Submission) -> Self:
        """From what its workers tell, where they all agree."""
        given = submission.settings.given()
        own = [column.settings.given() for column in submission.columns]
        of_columns = [_digest([_terms_in(each), _params(each.get("params"))]) for each in own]
        terms = [submission.agent, *(_GRID if own else _terms_in(given))]
        workers = [worker for worker in await store.fleet.workers() if not worker.owner]
        served = [a for worker in workers for a in worker.agents if a.name == submission.agent]
        told = [_told(agent, given, own) for agent in served] or [{}]
        agreed = {
            name: one for name, one in told[0].items() if all(t.get(name) == one for t in told)
        }
        providers = [_providers(served, each.get("model")) for each in own or [given]]
        parts = Parts(**agreed, params=_params(given.get("params"))).at(providers, of_columns)
        return cls(terms, parts, of_columns=of_columns)

    def with_documents(self, submission: Submission) -> Self:
        """Which documents were chosen is a term, unless it is the caller's default. What a set
        holds is a part, so that a change in it asks only the rows that it touches."""
        used = {each.id: each for each in submission.documents or ()}

        def term(settings: Settings) -> str:
            if (chosen := settings.documents) in (None, NONE if calling_key() else OF_THE_OPERATOR):
                return ""
            return f"documents {used[chosen].label if chosen in used else chosen}"

        own = zip(self.of_columns, (term(c.settings) for c in submission.columns), strict=True)
        digests = [(old, _digest([old, more]) if more else old) for old, more in own]
        sets = [each for each in used.values() if each.snapshot]
        parts = replace(self.parts, sets={each.label: each.version for each in sets})
        if known := parts.of_columns:
            parts = replace(parts, of_columns={n: known[old] for old, n in digests if old in known})
        may_have_folder = OF_THE_OPERATOR in used or not calling_key()
        asked = [c.settings for c in submission.columns] or [submission.settings]
        if not (self.plans or (may_have_folder and any(map(_takes_the_folder, asked)))):
            parts = replace(parts, documents="")
        terms = [*self.terms, *filter(None, [term(submission.settings)])]
        return replace(
            self, terms=terms, parts=parts, of_columns=[n for _, n in digests], sets=sets
        )

    async def since(self, store: Store, batch: Batch) -> Change:
        if batch.settings.get("model") not in (None, self.terms[1]):
            return Change("The earlier batch was given another model")
        provider = await self.is_elsewhere(store, batch)
        if not (old := await _stored(store, batch.id)):
            return Change(provider=provider)  # An earlier askq made it.
        moved = await self._moved(store, batch) if batch.status == "finished" else frozenset[str]()
        # Without a record, only its last worker's address is known: too little to pay again for.
        if provider and old.providers and batch.status == "finished":
            return Change("The provider's address has changed")
        pairs = {name: (getattr(self.parts, name), getattr(old, name)) for name in _TOLD}
        differ = {name for name, (a, b) in pairs.items() if None not in (a, b) and a != b}
        # `resume` or `retry` may have given the batch these very parameters.
        params = "params" in differ and self.parts.params != _params(batch.settings.get("params"))
        if "agent" in differ:
            return Change("The workers' model, prompt or schema has changed")
        code = self.parts.has_other_code(old)
        has_moved = old.offered and old.offered == self.parts.offered and not code
        has_other_search = {self.parts.search, old.search} == {True, False}
        if has_other_search or ("tools" in differ and not has_moved):
            return Change("The tools have changed")
        if params and batch.status == "finished":
            return Change(OTHER_PARAMS)
        is_unsure = any(None in pair for pair in pairs.values())
        documents = "documents" in differ or self._has_other_sets(old)
        return Change("", code, params, documents, provider and not moved, is_unsure, moved)

    async def has_other_documents(self, store: Store, batch_id: str) -> bool:
        old = await _stored(store, batch_id) or Parts()
        return self._has_other_sets(old) or await self.has_other_folder(store, batch_id)

    def _has_other_sets(self, old: Parts) -> bool:
        return any((old.sets or {}).get(s.label, s.version) != s.version for s in self.sets)

    async def has_other_folder(self, store: Store, batch_id: str) -> bool:
        before = (await _stored(store, batch_id) or Parts()).documents
        return None not in (before, self.parts.documents) and before != self.parts.documents

    async def is_elsewhere(self, store: Store, batch: Batch) -> bool:
        """Whether the batch has replies, and none of today's providers is one that gave them."""
        if self.of_columns:
            return bool(await self._moved(store, batch))
        now, before = self.parts.providers, (await _stored(store, batch.id) or Parts()).providers
        if not (now and batch.tokens) or (now == [LOCAL] and not before):
            return False
        last = (await store.batches.details(batch.id)).gate.partition(":")[0]
        return bool(before or last) and {*now}.isdisjoint([*(before or ()), last])

    async def _moved(self, store: Store, batch: Batch) -> frozenset[str]:
        """The same for each column of a grid: the digests of those for which it is so."""
        if not (self.parts.of_columns and batch.tokens):
            return frozenset()
        before = (await _stored(store, batch.id) or Parts()).of_columns or {}
        details, moved = await store.batches.details(batch.id), set[str]()
        for column, own in zip(details.columns, details.each_column, strict=False):
            now, old = self.parts.of_columns.get(column.recipe), before.get(column.recipe)
            last = details.gates.get(own.model, ("", ""))[0].partition(":")[0]
            if now and old and {*now}.isdisjoint([*old, last]):
                moved.add(column.recipe)
        return frozenset(moved)

    async def keep_with(self, store: Store, batch_id: str, sources: Sequence[str] = ()) -> None:
        """What is not known now stays as it was. A new batch takes answers from its `sources`,
        perhaps also for a set that it does not use now."""
        old = await _stored(store, batch_id) or Parts()
        known = {name: value for name, value in vars(self.parts).items() if value is not None}
        sets = dict(old.sets or {})
        for id in sources:
            for label, version in ((await _stored(store, id) or Parts()).sets or {}).items():
                sets[label] = version if sets.get(label, version) == version else _MIXED
        known["sets"] = sets | (self.parts.sets or {})
        if old.of_columns:
            known["of_columns"] = old.of_columns | (self.parts.of_columns or {})
        await _store(store, batch_id, replace(old, **known))


async def go_on_with(store: Store, batch: Batch, now: Recipe) -> list[str]:
    """For a batch that goes on whatever has changed. Returns what the user should know."""
    notes = [await note_address(store, batch.id)] if await now.is_elsewhere(store, batch) else []
    if not (old := await _stored(store, batch.id)):
        return notes
    new = replace(old, code=now.parts.code, helpers=now.parts.helpers)
    is_same_set = old.tools == now.parts.tools or old.offered == now.parts.offered
    if not is_same_set or now.parts.has_other_code(old):
        notes.append("The tools have changed. The rows that are finished used the earlier ones.")
        if batch.done:
            await note_code(store, batch.id)
    if old.documents != now.parts.documents:
        new = replace(new, documents=_MIXED)
        notes.append(
            "The documents have changed, and finished rows keep their answers."
            " `askq run` asks again those whose passages differ."
        )
    await _store(store, batch.id, new)
    return notes if batch.done else []


async def note_address(store: Store, batch_id: str) -> str:
    """For a batch that goes on at another provider's address. Every summary says so."""
    note = "The provider's address has changed, and its first replies came from the earlier one."
    await store.batches.note(batch_id, "mixed providers", note)
    return note


async def note_code(store: Store, batch_id: str) -> None:
    await store.batches.note(batch_id, "mixed code", "Its tools changed after its first answers.")


def _takes_the_folder(settings: Settings) -> bool:
    return settings.documents in (None, OF_THE_OPERATOR)


def _terms_of(plan: Plan) -> list[object]:
    schema = plan.answer_type and plan.answer_type.schema
    prompt, _ = prompt_and_tools(plan)
    return [plan.settings.model, prompt, schema, *_switches(plan.settings.given())]


def _terms_in(given: dict[str, Any]) -> list[object]:
    """What a fleet's workers add to them is in `Parts.agent`."""
    terms: list[object] = [*map(given.get, ("model", "system", "critique"))]
    terms += [given.get("schema") or given.get("fields"), *_switches(given)]
    return terms if given.get("tools") is None else [*terms, sorted(given["tools"])]


def _providers(served: Sequence[AgentInfo], model: str | None) -> list[str]:
    named = [prefix for agent in served for prefix in agent.providers]
    found = (agent.provider_of(model or agent.model, named) for agent in served)
    return sorted({each.digest for each in found if each} - {""})


def _told(agent: AgentInfo, given: dict[str, Any], columns: list[dict[str, Any]]) -> dict[str, Any]:
    """A column that is added to search the web changes nothing for the others."""
    return {
        "search": bool(agent.search) if any(each.get("web") for each in columns) else None,
        "agent": _digest([given.get("model", agent.model), agent.prompt_digest]),
        "tools": _digest(
            sorted(agent.tools + [SEARCH_WEB] * bool(given.get("web") and agent.search))
        ),
        "code": agent.tools_digest,
        "helpers": agent.helpers_digest,
        "documents": agent.documents_digest,
    }


def _switches(given: dict[str, Any]) -> list[str]:
    return [name for name in _SWITCHES if given.get(name)]


def _params(params: dict[str, Any] | None) -> str:
    return _digest(sorted((params or {}).items()))


def _digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:16]


async def _stored(store: Store, batch_id: str) -> Parts | None:
    stored = await store.files.get(batch_id, _FILE)
    return TypeAdapter(Parts).validate_json(stored) if stored else None


async def _store(store: Store, batch_id: str, parts: Parts) -> None:
    await store.files.put(batch_id, _FILE, BytesIO(to_json(parts)))
