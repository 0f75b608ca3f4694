"""What a submission may change about an agent: data, and never code, files or addresses."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from .critique import DEFAULT_THRESHOLD
from .steps import Record
from .typed import AnswerType

MAX_SYSTEM_CHARS = 1_000_000

# With these, a call could cost more than was reserved for it, or bypass the log.
_OWN_PARAMS = frozenset(
    {
        *("model", "messages", "input", "instructions", "tools", "functions", "stream"),
        *("n", "best_of", "max_tokens", "max_completion_tokens", "max_output_tokens"),
        *("previous_response_id", "conversation", "background"),
    }
)

Usd = Annotated[float, Field(ge=0, le=1e6)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86_400)]


class Settings(Record):
    """A setting that is left out keeps the agent's own value."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )

    model: Annotated[str, Field(min_length=1, max_length=500)] | None = None
    system: Annotated[str, Field(max_length=MAX_SYSTEM_CHARS)] | None = None
    tools: Annotated[list[str], Field(max_length=1000)] | None = None
    """Which of the agent's tools to offer."""
    api: Literal["chat", "responses"] | None = None
    params: dict[str, JsonValue] | None = None
    """Further model parameters, such as temperature."""
    critique: Annotated[int, Field(ge=1, le=10)] | None = None
    """The lowest score at which an answer is accepted."""
    answer_schema: Annotated[dict[str, JsonValue] | None, Field(alias="schema")] = None
    fields: Annotated[str, Field(max_length=100_000)] | None = None
    max_iterations: Annotated[int, Field(ge=1, le=100_000)] | None = None
    token_budget: Annotated[int, Field(ge=1, le=10**12)] | None = None
    max_output_tokens: Annotated[int, Field(ge=1, le=10**7)] | None = None
    timeout: Seconds | None = None
    tool_timeout: Seconds | None = None
    max_cost: Usd | None = None
    price: tuple[Usd, Usd] | None = None
    """USD per million input and output tokens."""

    @field_validator("price", mode="before")
    @classmethod
    def _split_price(cls, value: Any) -> Any:
        if isinstance(value, str) and value.count(",") != 1:
            raise ValueError("give USD per million input and output tokens, as in 0.75,4.50")
        return value.split(",") if isinstance(value, str) else value

    @field_validator("critique", mode="before")
    @classmethod
    def _default_threshold(cls, value: Any) -> Any:
        return (DEFAULT_THRESHOLD if value else None) if isinstance(value, bool) else value

    @field_validator("params")
    @classmethod
    def _leave_our_params(cls, params: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if taken := sorted(_OWN_PARAMS.intersection(params or ())):
            raise ValueError(
                f"askq sets {taken[0]} itself (to limit output, use max_output_tokens)"
            )
        return params

    @model_validator(mode="after")
    def _check_answer_type(self) -> Self:
        if self.answer_schema is not None and self.fields is not None:
            raise ValueError("give either a schema or fields, not both")
        self.answer_type()
        return self

    def answer_type(self) -> AnswerType | None:
        given = self.answer_schema if self.fields is None else self.fields
        return None if given is None else AnswerType(given)

    def given(self) -> dict[str, Any]:
        """The settings that are set, as JSON values."""
        return self.model_dump(mode="json", exclude_none=True)
