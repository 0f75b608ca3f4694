"""How Celery's messages reach a worker."""

from kombu import Connection, Exchange, Queue

from askq.workers.celery_app import message_for
from askq.workers.consumer import PromptConsumer


def test_messages_that_wait_together_are_taken_together_and_in_order(redis):
    ids, taken = [f"task-{number}" for number in range(20)], []
    redis.client.lpush("runs", *(message_for("runs").replace("<task>", id) for id in ids))
    queue = Queue("runs", Exchange(""), "runs", no_declare=True)
    with (
        Connection(redis.url, transport_options={"ack_emulation": False}) as broker,
        PromptConsumer.ensure_connected(None, broker).Consumer(queue, on_message=taken.append),
    ):
        broker.drain_events(timeout=5)
    assert [message.headers["id"] for message in taken] == ids
