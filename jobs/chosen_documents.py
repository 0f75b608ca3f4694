"""Which documents a submission is answered from: sets as they stand, that its caller may use."""

from dataclasses import replace

from ..agent.documents.results import SEARCH
from ..core.caller import calling_key
from ..core.document_sets import NONE, OF_THE_OPERATOR, OF_THE_ROWS, Used
from ..core.errors import Problem, Refusal
from ..core.settings import Settings
from ..core.words import the
from ..store.document_sets import NoSuchSet
from ..store.store import Store
from ..store.submitting import Submission


async def with_documents(
    store: Store, submission: Submission, folder: str | None = None
) -> Submission:
    """With each set's id in the place of its name.

    `folder` is that of its worker's own documents, or empty. By default, the fleet is asked.
    """
    has_folder, is_served = bool(folder), True
    if folder is None:
        workers = await store.fleet.workers()
        ours = [w for w in workers if w.serves(submission.agent, submission.owner)]
        has_folder = any(w.agent_named(submission.agent).documents_digest for w in ours)
        is_served = bool(ours)
    used: dict[str, Used] = {}

    async def resolved(settings: Settings, column: str = "") -> Settings:
        is_offered = has_folder and (settings.tools is None or SEARCH in settings.tools)
        usual = OF_THE_OPERATOR if is_offered and not calling_key() else NONE
        if (given := settings.documents or usual) == NONE:
            return settings
        found = await _used(store, given)
        if given == OF_THE_OPERATOR and is_served and not has_folder:
            raise Refusal(f"{the.documents}: The workers have no folder of documents.")
        used.setdefault(found.id, found).columns.append(column)
        return settings.overlaid(Settings(documents=found.id)) if settings.documents else settings

    columns = [
        each.model_copy(update={"settings": await resolved(each.settings, each.name)})
        for each in submission.columns
    ]
    settings = submission.settings if columns else await resolved(submission.settings)
    for each in used.values():
        each.columns = each.columns if len(each.columns) < len(columns) else []
        each.folders = [folder] if folder and each.id == OF_THE_OPERATOR else []
    documents = [*used.values(), *[Used(id=OF_THE_ROWS)] * bool(submission.attachments)]
    return replace(submission, settings=settings, columns=columns, documents=documents)


async def has_other_choice(store: Store, id: str, earlier_id: str) -> bool:
    """Whether one of its columns has another set than it had, or has gained or lost one."""
    now, before = await _sets_by_column(store, id), await _sets_by_column(store, earlier_id)
    if "" in now or "" in before:  # A plain batch's one question stands for the first column.
        return next(iter(now.values())) != next(iter(before.values()))
    return any(now[name] != before[name] for name in now.keys() & before.keys())


async def _sets_by_column(store: Store, id: str) -> dict[str, list[str]]:
    details = await store.batches.details(id)
    names = [column.name for column in details.columns] or [""]
    sets = [each for each in details.documents if each.snapshot]
    return {name: [s.label for s in sets if name in (s.columns or names)] for name in names}


async def _used(store: Store, id_or_name: str) -> Used:
    try:
        return (await store.documents.find(id_or_name)).used
    except NoSuchSet as problem:
        raise Problem(f"{the.documents}: {problem.message}", problem.code) from None
