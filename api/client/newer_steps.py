"""A newer service may send steps that this client has no class for."""

from pydantic import ConfigDict, ValidationError

from ...agent.steps import BaseStep, Step, load_step


class NewerStep(BaseStep):
    """Its fields are attributes, as they came."""

    model_config = ConfigDict(extra="allow")

    kind: str


def read_step(text: str) -> Step | NewerStep:
    try:
        return load_step(text)
    except ValidationError:
        return NewerStep.model_validate_json(text)
