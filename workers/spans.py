"""A run's steps as spans, by OpenTelemetry's GenAI conventions.

The trace's id is made from the run's, so workers need pass nothing on. Whichever of them ends the
run sends the span that the others' spans already name as their parent.
"""

import hashlib
import os
import time
from typing import Any
from urllib.parse import urlsplit

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.trace import SpanKind, StatusCode, TraceFlags
from pydantic_core import from_json, to_json

from ..agent.models.failures import Failure
from ..agent.models.provider import Provider
from ..agent.plan import Plan
from ..agent.state import AgentState
from ..agent.steps import End, Reply, Step, ToolResult
from ..store.hold import Hold

QUEUED_SPANS = 20_000
"""The SDK's own 2,048 would not hold the five seconds between two exports."""

_PROVIDERS = {
    "aws": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google": "gcp.gemini",
    "mistral": "mistral_ai",
    "moonshotai": "moonshot_ai",
    "x-ai": "x_ai",
}
"""Where the conventions' name is not the price list's."""
_PARAMS = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")


def provider_name(provider: Provider) -> str:
    """Of a server that is in no list, all that is known is that it speaks OpenAI's format."""
    seller = provider.seller or "openai"
    if seller == "google" and "aiplatform" in provider.base_url:
        return "gcp.vertex_ai"
    return _PROVIDERS.get(seller, seller)


class _Ids(RandomIdGenerator):
    """The SDK has no other way to give a span the ids that were chosen for it."""

    trace_id = span_id = 0

    def generate_trace_id(self) -> int:
        return self.trace_id

    def generate_span_id(self) -> int:
        return self.span_id

    def is_trace_id_random(self) -> bool:
        return False


class Tracing:
    """It has a provider of its own, and leaves the global one to the user's tools."""

    def __init__(self, *, with_content: bool) -> None:
        self.with_content, self.ids = with_content, _Ids()
        resource = Resource.create({"service.name": "askq"}).merge(OTELResourceDetector().detect())
        self.provider = TracerProvider(resource=resource, id_generator=self.ids)
        size = None if "OTEL_BSP_MAX_QUEUE_SIZE" in os.environ else QUEUED_SPANS
        self.provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), size))
        self.tracer = self.provider.get_tracer("askq")

    async def follow(self, hold: Hold, plan: Plan, state: AgentState, column: str = "") -> None:
        """From now on, each step that this lease appends, and each of its calls that fails."""
        run = _RunTrace(self, hold, plan, state, column)
        if run.is_sampled:
            agent, started_ms = await hold.script("attempt.begin_trace", round=run.round)
            run.begin(agent.decode(), int(started_ms) * 10**6)
            hold.on_append, hold.on_failure = run.add, run.add_failure

    def close(self) -> None:
        """Blocks while the last spans are sent."""
        self.provider.shutdown()


class _RunTrace:
    def __init__(
        self, tracing: Tracing, hold: Hold, plan: Plan, state: AgentState, column: str
    ) -> None:
        self._own = {"askq.batch.id": hold.batch_id} | ({"askq.column": column} if column else {})
        self._tracing, self._hold, self._plan, self._state = tracing, hold, plan, state
        self._calls_from_s, self._provider = state.elapsed_s, plan.model.provider
        self.round = sum(isinstance(step, End) for step in state.steps)
        """A retry of an ended run is another invocation, in the same trace."""
        self._trace_id = _number(hold.run_id, 16)
        self._root_id = _number(f"{hold.run_id} root {self.round}", 8)
        sampling = tracing.provider.sampler.should_sample(Context(), self._trace_id, "invoke_agent")
        self.is_sampled = sampling.decision.is_sampled()
        root = trace.SpanContext(
            self._trace_id, self._root_id, False, TraceFlags(TraceFlags.SAMPLED)
        )
        self._parent = trace.set_span_in_context(trace.NonRecordingSpan(root), Context())

    def begin(self, agent: str, started_ns: int) -> None:
        self._agent, self._started_ns, steps = agent, started_ns, self._state.steps
        if steps and isinstance(steps[-1], Reply):  # It was brought while the run was parked.
            self.add(len(steps) - 1, steps[-1])

    def add(self, index: int, step: Step) -> None:
        span_id = _number(f"{self._hold.run_id} step {index}", 8)
        match step:
            case Reply():
                self._chat(span_id, step)
            case ToolResult():
                self._tool(span_id, step)
            case End():
                self._invocation(step)
            case _:
                pass

    def add_failure(self, failure: Failure, admitted_ms: int) -> None:
        """A failed call leaves no step. The provider's message may quote the prompt."""
        model, span_id = self._plan.settings.model, RandomIdGenerator().generate_span_id()
        error = str(failure.status) if failure.status >= 400 else failure.reason
        self._send("chat", model, span_id, admitted_ms * 10**6, {"request.model": model}, error)

    def _chat(self, span_id: int, reply: Reply) -> None:
        model = self._plan.settings.model
        finish = {"stop": "tool_calls" if reply.calls else "stop", "refused": "content_filter"}
        attributes: dict[str, Any] = {
            "request.model": model,
            "request.max_tokens": self._plan.settings.max_output_tokens,
            "response.model": reply.model or None,
            "response.finish_reasons": [finish.get(reply.finish, reply.finish)],
        }
        params = self._plan.settings.params or {}
        attributes |= {f"request.{name}": params.get(name) for name in _PARAMS}
        if not reply.estimated:
            attributes |= {
                "usage.input_tokens": reply.input_tokens,
                "usage.output_tokens": reply.output_tokens,
                "usage.cache_read.input_tokens": reply.cached_tokens,
                "usage.cache_write.input_tokens": reply.cache_write_tokens,
            }
        if self._tracing.with_content:
            calls = [
                {
                    "type": "tool_call",
                    "id": c.id,
                    "name": c.name,
                    "arguments": from_json(c.arguments),
                }
                for c in reply.calls
            ]
            reason = attributes["response.finish_reasons"][0].replace("tool_calls", "tool_call")
            attributes["output.messages"] = _message("assistant", reply.text, calls, reason)
        if reply.purpose == "turn":
            self._calls_from_s = reply.elapsed_s
        self._send("chat", model, span_id, _ago(reply.seconds), attributes)

    def _tool(self, span_id: int, result: ToolResult) -> None:
        assert self._state.exchange
        call = self._state.exchange.reply.calls[result.position]
        # A name that is no tool's is the model's own text.
        name = call.name if call.name in self._plan.tools else "unknown"
        attributes = {"tool.name": name, "tool.call.id": call.id, "tool.type": "function"}
        if self._tracing.with_content:
            attributes |= {
                "tool.call.arguments": call.arguments,
                "tool.call.result": result.content,
            }
        started_ns = _ago(result.elapsed_s - self._calls_from_s)
        error = "tool_error" if result.failed else None
        self._send("execute_tool", name, span_id, started_ns, attributes, error)

    def _invocation(self, end: End) -> None:
        attributes = {"agent.name": self._agent, "request.model": self._plan.settings.model}
        if self._tracing.with_content:
            attributes |= {
                "system_instructions": to_json(_parts(self._plan.system)).decode(),
                "input.messages": _message("user", self._state.question),
                "output.messages": _message("assistant", end.answer, [], end.reason or "stop"),
            }
        self._send(
            "invoke_agent", self._agent, self._root_id, self._started_ns, attributes, end.reason
        )

    def _send(
        self,
        operation: str,
        subject: str,
        span_id: int,
        started_ns: int,
        attributes: dict[str, Any],
        error: str | None = None,
    ) -> None:
        tracing, hold = self._tracing, self._hold
        shared = {
            "operation.name": operation,
            "provider.name": provider_name(self._provider),
            "conversation.id": hold.run_id,
        }
        named = {f"gen_ai.{k}": v for k, v in (shared | attributes).items() if v is not None}
        if operation == "chat":
            url = urlsplit(self._provider.base_url)
            port = url.port or (443 if url.scheme == "https" else 80)
            named |= {"server.address": url.hostname or "", "server.port": port}
        tracing.ids.trace_id, tracing.ids.span_id = self._trace_id, span_id
        span = tracing.tracer.start_span(
            f"{operation} {subject}",
            Context() if span_id == self._root_id else self._parent,
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            named | self._own,
            start_time=min(started_ns, time.time_ns()),
        )
        if error:
            span.set_attribute("error.type", error)
            span.set_status(StatusCode.ERROR)
        span.end()


def _number(name: str, size: int) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:size])


def _ago(seconds: float) -> int:
    return time.time_ns() - round(seconds * 1e9)


def _parts(text: str | None) -> list[Any]:
    return [{"type": "text", "content": text}] if text else []


def _message(role: str, text: str | None, more: list[Any] | None = None, finish: str = "") -> str:
    message = {"role": role, "parts": _parts(text) + (more or [])}
    return to_json([message | {"finish_reason": finish} if finish else message]).decode()
