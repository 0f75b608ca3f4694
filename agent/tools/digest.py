"""Tells whether two processes would answer alike, without sending their code anywhere."""

import hashlib
import inspect
from collections.abc import Iterable
from contextlib import suppress

from pydantic_core import to_json

from ..plan import Plan
from .tool import Tool


def digest_of(tools: Iterable[Tool]) -> str:
    """Covers what the model is told and, for a user's function, its source."""
    digest = hashlib.sha256()
    for tool in sorted(tools, key=lambda each: each.name):
        digest.update(to_json(tool.to_openai_schema(), fallback=str))
        with suppress(OSError, TypeError):
            digest.update(b"" if tool.builtin else inspect.getsource(tool.fn).encode())
    return digest.hexdigest()[:12]


def documents_of(tools: Iterable[Tool]) -> str:
    """Covers the passages that they search. Empty if they search none."""
    return next((tool.documents.fingerprint() for tool in tools if tool.documents), "")


def prompt_digest(plan: Plan) -> str:
    told = [plan.system, plan.answer_type and plan.answer_type.schema, plan.settings.params]
    return hashlib.sha256(to_json(told)).hexdigest()[:12]
