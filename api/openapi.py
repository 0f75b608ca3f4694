"""What FastAPI cannot see for the OpenAPI document: bodies that we read, access, and problems."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from .problems import MEDIA_TYPE, ProblemDocument

Responses = dict[int | str, dict[str, Any]]

_REF = "#/components/schemas/{model}"
_referred_to = set[type[BaseModel]]()


def _schema(model: type[BaseModel]) -> dict[str, Any]:
    _referred_to.add(model)
    return {"schema": {"$ref": _REF.format(model=model.__name__)}}


PROBLEMS: Responses = {
    status: {"description": meaning, "content": {MEDIA_TYPE: _schema(ProblemDocument)}}
    for status, meaning in {"4XX": "Refused", "5XX": "Redis is away (503) or full (507)"}.items()
}


def takes(
    json: type[BaseModel] | None, *, form: type[BaseModel] | None = None, required: bool = True
) -> dict[str, Any]:
    kinds = {"application/json": json, "multipart/form-data": form}
    content = {kind: _schema(model) for kind, model in kinds.items() if model}
    return {"requestBody": {"required": required, "content": content}}


def gives(*media_types: str) -> Responses:
    return {200: {"content": {kind: {} for kind in media_types}}}


class Documented(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        if "security" not in document:
            _, ours = models_json_schema(
                [(m, "validation") for m in _referred_to], ref_template=_REF
            )
            document["components"]["schemas"] |= ours["$defs"]
            bearer = {"type": "http", "scheme": "bearer"}
            document["components"]["securitySchemes"] = {"token": bearer}
            document["security"] = [{"token": []}]
        return document
