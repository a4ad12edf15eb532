import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from ipaddress import ip_network
from itertools import pairwise

import pytest
from standardwebhooks import Webhook

from service.store import tables
from service.store.database import now
from service.webhooks import RETRY_FOR
from tests.servers import Receiver, reply
from tests.service.harness import SECRET
from workers import delivery

LOOPBACK = (ip_network("127.0.0.0/8"),)


@pytest.fixture
def api(make_api):
    return make_api(webhook_allow=LOOPBACK)


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def webhook_of(api):
    (webhook,) = api.get("webhooks")["items"]
    return webhook


def test_a_webhook_is_signed_and_links_to_the_page(make_api, receiver):
    api = make_api(webhook_allow=LOOPBACK, public_url="https://rundiff.example")
    token = api.token("team")
    id = api.judged(token=token, webhook_url=receiver.url, webhook_secret=SECRET, metadata='{"pr": "é"}')["id"]

    api.deliver()

    headers, body = receiver.next()
    event = Webhook(SECRET).verify(body, headers)
    assert (event["type"], event["data"]["url"]) == (
        "comparison.completed",
        f"https://rundiff.example/comparisons/{id}",
    )
    assert (event["data"]["verdict"], event["data"]["metadata"]) == ("genuine_regression", {"pr": "é"})
    assert 'rundiff_deliveries_total{outcome="delivered"} 1.0' in api.get("/metrics", token=token)


def test_a_failed_delivery_is_retried_later_under_the_same_id(api, receiver):
    receiver.answer = lambda handler: reply(handler, 500)
    api.judged(webhook_url=receiver.url)
    delivery.deliver_next(api.backend)
    assert webhook_of(api)["status"] == "pending"

    del receiver.answer
    api.set(tables.webhooks, next_attempt_at=now())
    api.deliver()

    webhook = webhook_of(api)
    assert (webhook["status"], [attempt["status_code"] for attempt in webhook["attempts"]]) == ("delivered", [500, 204])
    assert receiver.next()[0]["webhook-id"] == receiver.next()[0]["webhook-id"] == webhook["id"]


def test_retries_back_off_for_a_day():
    times = [now()]
    while following := delivery.next_attempt_at(len(times), times[-1], times[0] + RETRY_FOR):
        times.append(following)

    pauses = [later - earlier for earlier, later in pairwise(times)]
    assert times[-1] - times[0] == timedelta(days=1)
    assert pauses[:10] == sorted(pauses[:10])
    assert pauses[0] <= timedelta(seconds=2) < timedelta(minutes=45) <= max(pauses) <= timedelta(hours=1)


@pytest.mark.parametrize(("status", "hours_ago"), [(410, 0), (503, 25)])
def test_one_that_was_given_up_can_be_sent_again(api, receiver, status, hours_ago):
    receiver.answer = lambda handler: reply(handler, status)
    api.judged(webhook_url=receiver.url)
    api.set(tables.webhooks, give_up_at=now() + RETRY_FOR - timedelta(hours=hours_ago))
    api.deliver()
    assert (webhook_of(api)["status"], webhook_of(api)["next_attempt_at"]) == ("failed", None)

    del receiver.answer
    assert api.call("POST", f"webhooks/{webhook_of(api)['id']}/resend").status_code == 202
    api.deliver()

    assert webhook_of(api)["status"] == "delivered"


def test_one_whose_sender_died_is_sent_by_another(api, receiver):
    api.judged(webhook_url=receiver.url)
    api.set(tables.webhooks, status="sending", next_attempt_at=now() - timedelta(seconds=1))

    api.deliver()

    assert webhook_of(api)["status"] == "delivered"


def test_the_address_is_checked_again_when_it_is_sent(api, make_api, receiver):
    api.judged(webhook_url=receiver.url)

    make_api().deliver()

    assert (webhook_of(api)["status"], receiver.received.empty()) == ("failed", True)
    assert "RUNDIFF_WEBHOOK_ALLOW" in webhook_of(api)["attempts"][0]["error"]


def test_a_slow_receiver_holds_up_only_its_own_webhooks(api, receiver):
    released = threading.Event()
    with Receiver() as slow, ThreadPoolExecutor(4) as senders:
        slow.answer = lambda handler: (released.wait(30), reply(handler, 204))
        for url in [slow.url] * 6 + [receiver.url]:
            api.judged(webhook_url=url)
        for _ in range(4):
            senders.submit(delivery.deliver_next, api.backend)
            slow.next()

        api.deliver()

        assert (receiver.received.qsize(), slow.received.qsize()) == (1, 0)
        released.set()


def test_slack_gets_its_own_shape_with_strangers_words_as_plain_text(api, receiver):
    id = api.judged(webhook_url=receiver.url, webhook_format="slack", package="<!channel>")["id"]

    api.deliver()

    message = json.loads(receiver.next()[1])
    words, link = (block["text"] for block in message["blocks"])
    assert (message["text"], words["type"]) == ("rundiff: genuine regression", "plain_text")
    assert words["text"].startswith("<!channel>: genuine regression\nE0282")
    assert link["text"] == f"<http://localhost/comparisons/{id}|Open in rundiff>"
