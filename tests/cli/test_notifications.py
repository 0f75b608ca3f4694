"""Webhooks and traces, from real commands to loopback receivers."""

from standardwebhooks import Webhook

from tests.receiver import Receiver
from tests.store.test_webhooks import SECRET


def test_run_posts_its_last_event_before_it_exits_and_keeps_the_address_to_itself(askq):
    with Receiver() as receiver:
        receiver.replies.append((502, {}))
        options = ["--webhook", f"{receiver.url}/hush", "--webhook-secret", SECRET]
        done = askq("run", askq.questions(2), *options)
    _, post = receiver.posts
    assert Webhook(SECRET).verify(post.body, post.headers)["data"]["counts"]["succeeded"] == 2
    kept = b"".join(f.read_bytes() for f in (askq.folder / ".askq").rglob("*") if f.is_file())
    assert b"batch.finished" in kept
    for secret in ("hush", SECRET[6:]):
        assert secret not in done.output
        assert secret.encode() not in kept
