"""Whatever comes back becomes a reply that can be stored, read back and sent again."""

import json

from hypothesis import given
from hypothesis import strategies as st

from askq.agent.models import chat_api, responses_api
from askq.agent.models.dialect import Dialect
from askq.agent.models.failures import read_json, sort_error
from askq.agent.models.request import Exchange, Request, Said
from askq.agent.steps import dump_step, load_step
from tests.agent.support import completion, seeded
from tests.model_server import chat, responses
from tests.model_server.asked import Asked

TEXT = st.text('a1 .{}":\\\0é\ud83d', max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["error", "message", "code", "choices"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)
ARGUMENTS = JSON | st.builds(lambda value, end: json.dumps(value)[:end], JSON, st.integers(0, 40))
CALLS = st.lists(st.tuples(st.none() | TEXT, st.none() | TEXT, ARGUMENTS), max_size=3)


def sent_back(wire, strict, body):
    reply = wire.decode(read_json(json.dumps(body).encode()))
    assert load_step(dump_step(reply)) == reply
    request = Request("m", [Said("user", "Q"), Exchange(reply, {})], (), None, {})
    strict.read(wire.encode(request, Dialect("chat", "max_tokens")), asked := Asked(), {})
    return asked.results


@seeded
@given(st.none() | TEXT, CALLS, st.sampled_from([None, "stop", "length", "tool_calls"]))
def test_any_completion_is_safe_to_send_back(content, calls, finish):
    made = [{"id": id, "function": {"name": name, "arguments": given}} for id, name, given in calls]
    body = completion({"content": content, "tool_calls": made}, finish)
    assert len(sent_back(chat_api, chat, body)) == len(calls)


@seeded
@given(CALLS, st.sampled_from(["completed", "incomplete"]))
def test_any_response_is_safe_to_send_back(calls, status):
    thought = {"type": "reasoning", "id": "rs_1", "encrypted_content": "x"}
    made = [
        {"type": "function_call", "call_id": id, "name": name, "arguments": given}
        for id, name, given in calls
    ]
    body = {"status": status, "output": [thought, *made, thought]}
    assert len(sent_back(responses_api, responses, body)) == len(calls)


@seeded
@given(st.sampled_from([200, 302, 400, 403, 429, 500]), JSON, TEXT)
def test_any_error_is_sorted(status, body, wait):
    failure = sort_error(status, body, {"retry-after": wait})
    assert failure.message.startswith("The provider answered")
    assert (failure.retry_after_s or 0) >= 0
