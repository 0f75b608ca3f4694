"""What a key may do. One check stands between every route and its data.

A route that is not listed here is safe: with an id in its path, a GET needs the right to review
that batch and any other method its owner. With no id, it is the operator's alone.
"""

from collections.abc import Mapping

from starlette.requests import Request

from ..core.caller import Right, calling_key
from ..core.errors import Problem
from ..store.store import Store

FOR_ANY_KEY = {
    *("get_service", "list_agents", "get_price", "outline_file", "sign_in", "sign_out"),
    *("submit_batch", "submit_run", "list_batches", "list_approvals"),
    *("list_models", "read_job", "write_job"),
    *("upload_documents", "list_documents", "get_documents", "list_passages", "add_documents"),
    *("remove_document", "delete_documents", "share_documents", "unshare_documents"),
}
"""Routes with no batch or run in their path. Each gives only what is the caller's."""

SHARED: dict[str, Right] = {
    **dict.fromkeys(("edit_run", "draw_sample", "mark_answers", "read_marks"), "review"),
    **dict.fromkeys(("approve_call", "deny_call", "redo_run", "redo_rows"), "steer"),
    **dict.fromkeys(("pause_batch", "resume_batch", "cancel_batch", "retry_batch"), "steer"),
    **dict.fromkeys(("sample_batch", "cancel_run", "retry_run"), "steer"),
    **dict.fromkeys(("get_job", "get_input"), "own"),
}
"""The changes that others than the owner may make, and what only the owner may read.

None under `review` calls a model or a tool.
"""

NOT_IDS = {"name", "set_id"}
"""Every other parameter of a path is a batch or a run. The store checks whose a set is."""


async def check_route(request: Request) -> None:
    """Before any route. A batch's name works wherever its id does."""
    store: Store = request.app.state.service.store
    route, path, ids = request.scope["route"].name, request.path_params, ids_in(request)
    needed = SHARED.get(route, "review" if request.method == "GET" else "own")
    for name, given in ids.items():
        path[name] = await store.batches.resolve(given)
        await store.keys.check(path[name], needed)
    if calling_key() and not (ids or route in FOR_ANY_KEY):
        raise Problem("That is for the operator's token, and not for a key.", "forbidden")
    await check_fields(request, request.query_params)


def ids_in(request: Request) -> dict[str, str]:
    return {name: id for name, id in request.path_params.items() if name not in NOT_IDS}


async def check_fields(request: Request, fields: Mapping[str, object]) -> None:
    """In a query or a body, a batch or a run is named by `of`, or by a field that ends in `_id`."""
    store: Store = request.app.state.service.store
    for name, id in fields.items():
        if id and isinstance(id, str) and (name == "of" or name.endswith("_id")):
            await store.keys.check(await store.batches.resolve(id))
