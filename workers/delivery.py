"""Delivering the webhooks that are due, each at least once."""

import functools
import random
import time
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

import msgspec
import structlog
from sqlalchemy import Connection, RowMapping, Select, bindparam, func, insert, select, update
from standardwebhooks import Webhook

from rundiff.version import __version__
from service.backend import Backend
from service.metrics import Tally
from service.queue import Lane
from service.settings import Settings
from service.store.database import new_id, now
from service.store.tables import Time, webhook_attempts, webhooks
from service.webhooks import Attempt, Status
from workers import outbound

log = structlog.get_logger()

THREADS = 16

_THREADS_PER_RECEIVER = 4  # so that a slow one holds up only its own webhooks
_FIRST_PAUSE = timedelta(seconds=2)
_LONGEST_PAUSE = timedelta(hours=1)


@functools.cache
def _due() -> Select[*tuple[Any, ...]]:
    """While a webhook is being sent, `next_attempt_at` is when its sender is given up for dead."""
    other, present = webhooks.alias().c, bindparam("now", callable_=now, type_=Time)
    busy = select(other.receiver).where(other.status == Status.SENDING, other.next_attempt_at > present)
    busy = busy.group_by(other.receiver).having(func.count() >= _THREADS_PER_RECEIVER)
    hook = webhooks.c
    due = select(webhooks).where(hook.next_attempt_at <= present, hook.receiver.not_in(busy))
    return due.order_by(hook.next_attempt_at).limit(1)


def has_work(connection: Connection) -> bool:
    return connection.execute(_due()).first() is not None


def deliver_next(backend: Backend) -> None:
    """Deliver the webhook that has been due longest."""
    settings = backend.settings
    lease = now() + timedelta(seconds=settings.webhook_seconds + settings.lease_seconds)
    with backend.database.write() as connection:
        webhook = connection.execute(_due().with_for_update(skip_locked=True, of=webhooks)).mappings().first()
        if webhook is None:
            return
        sending = {"status": Status.SENDING, "next_attempt_at": lease, "tries": webhook["tries"] + 1}
        connection.execute(update(webhooks).filter_by(id=webhook["id"]).values(sending))
    _wake_another(backend)
    attempt, is_final = _send(settings, webhook)
    retry_at = None if is_final else next_attempt_at(webhook["tries"] + 1, now(), webhook["give_up_at"])
    with backend.database.write() as connection:
        _record(connection, webhook, lease, attempt, retry_at)
    log.info(
        "webhook_attempt",
        webhook=webhook["id"],
        comparison=webhook["comparison_id"],
        experiment=webhook["experiment_id"],
        receiver=webhook["receiver"],
        error=attempt.error,
    )
    _wake_another(backend)


def next_attempt_at(tries: int, failed_at: datetime, give_up_at: datetime) -> datetime | None:
    """Pauses double, with jitter so that a receiver that comes back is not hit by all at once."""
    if failed_at >= give_up_at:
        return None
    pause: timedelta = min(_FIRST_PAUSE * 2 ** min(tries - 1, 20), _LONGEST_PAUSE)
    return min(failed_at + pause * random.uniform(0.75, 1), give_up_at)


def _wake_another(backend: Backend) -> None:
    with backend.database.read() as connection:
        more_wait = has_work(connection)
    if more_wait:
        backend.queue.wake(Lane.DELIVER, unless_waiting=1)


def _send(settings: Settings, webhook: RowMapping) -> tuple[Attempt, bool]:
    """How it went, and whether that is the end of it."""
    started_at, started = now(), time.monotonic()
    status = error = None
    try:
        status = outbound.post(
            webhook["url"],
            webhook["body"].encode(),
            _headers(webhook, started_at),
            allow=settings.webhook_allow,
            seconds=settings.webhook_seconds,
        )
    except outbound.DeliveryError as failure:
        error, is_final = str(failure), isinstance(failure, outbound.ForbiddenAddressError)
    else:
        error = None if 200 <= status < 300 else f"the receiver answered {status}"
        is_final = error is None or status == HTTPStatus.GONE
    seconds = round(time.monotonic() - started, 3)
    return Attempt(started_at=started_at, seconds=seconds, status_code=status, error=error), is_final


def _headers(webhook: RowMapping, moment: datetime) -> dict[str, str]:
    headers = {
        "Content-Type": "application/json",
        "User-Agent": f"rundiff/{__version__}",
        "webhook-id": webhook["id"],
        "webhook-timestamp": str(int(moment.timestamp())),
    }
    if webhook["secret"]:
        headers["webhook-signature"] = Webhook(webhook["secret"]).sign(webhook["id"], moment, webhook["body"])
    return headers


def _record(
    connection: Connection, webhook: RowMapping, lease: datetime, attempt: Attempt, retry_at: datetime | None
) -> None:
    id = webhook["id"]
    if connection.scalar(select(webhooks.c.id).filter_by(id=id).with_for_update()) is None:
        return  # it was deleted meanwhile
    status = Status.PENDING if retry_at else Status.FAILED if attempt.error else Status.DELIVERED
    unless_sent_again = update(webhooks).filter_by(id=id, next_attempt_at=lease)
    connection.execute(unless_sent_again.values(status=status, next_attempt_at=retry_at))
    connection.execute(insert(webhook_attempts).values(id=new_id(), webhook_id=id, **msgspec.structs.asdict(attempt)))
    tally = Tally()
    tally.delivery(webhook["project"], "retried" if retry_at else status)
    tally.save(connection)
