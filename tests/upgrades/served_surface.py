"""What a running service offers: [owner, member, facts] for each route, metric and column."""

import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families


def of_routes(service):
    document = service.get("/openapi.json")
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            yield route, "", ["needs no token"] * (operation.get("security") == [])
            for each in operation.get("parameters", []):
                name = f"{each['in']} {each['name']}"
                yield route, name, _taken(_kinds(document, each["schema"]), each["required"])
            if body := operation.get("requestBody"):
                yield route, "body", ["required"] * body["required"]
                for media, content in body["content"].items():
                    yield from _of_request(document, f"{route} takes {media}", content["schema"])
            for status, response in operation["responses"].items():
                yield route, f"status {status}", []
                for media, content in response.get("content", {}).items():
                    owner = f"{route} gives {status} {media}"
                    yield owner, "", []
                    if status.startswith("2") or route == "POST /api/runs":  # Problems are alike.
                        yield from _of_response(document, owner, content.get("schema", {}))


def of_metrics(service):
    for family in text_string_to_metric_families(service.http.get("/metrics").text):
        for sample in family.samples:
            yield "metric", sample.name, [family.type, *(f"label {each}" for each in sample.labels)]


def of_answer_files(service):
    """Needs a worker with documents, for the column of sources."""
    form = {"fields": "kind: str", "expected": "label"}
    file = {"file": ("q.csv", 'question,label\nCall final_answer {"kind": "bug"},bug\n')}
    batch = service.wait(service.call("POST", "/api/batches", 202, data=form, files=file))
    header = service.http.get(f"/api/batches/{batch['id']}/results").text.splitlines()[0]
    for position, column in enumerate(header.split(","), 1):
        yield "answer file", column, [f"position {position}"]


def of_health_check(service, env):
    """Needs a worker."""
    cases = {"a worker": [], "a URL that answers": [f"{service.url}/healthz"]}
    cases["a URL that refuses"] = [f"{service.url}/api/batches"]
    for case, words in cases.items():
        command = [sys.executable, "-P", "-m", "askq.cli.health", *words]
        code = subprocess.run(command, env=env, capture_output=True).returncode
        yield "python -m askq.cli.health", case, [f"exits {code}"]


def _of_request(document, owner, schema):
    [body] = _kinds(document, schema)
    for name, field in body["properties"].items():
        yield owner, name, _taken(_kinds(document, field), name in body.get("required", []))


def _taken(kinds, is_required):
    taken = [each for kind in kinds for each in kind.get("enum") or [kind.get("type", "anything")]]
    return [f"takes {each}" for each in taken] + ["required"] * is_required


def _of_response(document, owner, schema, prefix=""):
    for kind in _kinds(document, schema):
        if "items" in kind:
            yield from _of_response(document, owner, kind["items"], prefix)
        fields = kind.get("properties", {})
        tag = f"{fields['kind']['const']}:" if "const" in fields.get("kind", {}) else ""
        for name, field in fields.items():
            kinds = _kinds(document, field)
            facts = ["is " + " or ".join(sorted({k.get("type", "anything") for k in kinds}))]
            if name == "status" and "enum" in field:  # The released client takes no other.
                facts.append("only " + " ".join(sorted(field["enum"])))
            yield owner, prefix + tag + name, facts
            yield from _of_response(document, owner, field, f"{prefix}{tag}{name}.")


def _kinds(document, schema):
    """The plain schemas that this one is a choice of."""
    if "$ref" in schema:
        return _kinds(document, document["components"]["schemas"][schema["$ref"].split("/")[-1]])
    choices = schema.get("anyOf") or schema.get("oneOf")
    return [kind for each in choices for kind in _kinds(document, each)] if choices else [schema]
