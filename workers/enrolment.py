"""An archive's pairs into their experiment, many in one statement."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, structs
from sqlalchemy import Connection, RowMapping, bindparam, insert, select, update

from rundiff.engine import MAX_ATTEMPTS
from rundiff.errors import LogError
from rundiff.experiment.pair import Attempt, Pair
from rundiff.experiment.reruns import repeats
from rundiff.render.plain import printable
from rundiff.report import Side
from service.comparisons import Status
from service.intake import Stated
from service.store import pairs
from service.store.database import new_id, now
from service.store.logs import PackedLog, pack
from service.store.pairs import Sides
from service.store.tables import comparisons

_MAX_NAME = 400  # characters: PostgreSQL limits the size of an index entry


class PackedPair(Struct, frozen=True):
    facts: Pair  # with no logs
    sides: Sides  # empty if the facts have an error


def packed(pair: Pair, max_bytes: int) -> PackedPair:
    def side(name: Side, attempts: Sequence[Attempt]) -> list[PackedLog]:
        try:
            return [pack(attempt.read(max_bytes), max_bytes, result=attempt.result) for attempt in attempts]
        except LogError as error:
            raise LogError(error.reason, name) from error

    facts = structs.replace(pair, name=_bounded(pair.name), baselines=(), candidates=())
    if pair.error:
        return PackedPair(facts, {})
    try:
        return PackedPair(
            facts, {"baseline": side("baseline", pair.baselines), "candidate": side("candidate", pair.candidates)}
        )
    except LogError as error:
        return PackedPair(structs.replace(facts, error=str(error)), {})


def enrol(connection: Connection, archive: RowMapping, chunk: Sequence[PackedPair]) -> None:
    """A pair that repeats one of the experiment's becomes its rerun; one that only shares its name is renamed."""
    namesakes = select(comparisons).filter_by(experiment_id=archive["experiment_id"])
    namesakes = namesakes.where(comparisons.c.name.in_([pair.facts.name for pair in chunk])).order_by(comparisons.c.id)
    earlier = {row["name"]: row for row in connection.execute(namesakes.with_for_update()).mappings()}
    held = pairs.count_attempts(connection, [row["id"] for row in earlier.values()])
    new, repeated, added = [], [], {}
    for pair in chunk:
        first = earlier.get(pair.facts.name)
        if first and repeats(pair.facts, _facts(first)):
            added[first["id"]] = _fitting(pair.sides, first["id"], held)
            repeated.append(_rerun(first, pair))
        else:
            name = f"{pair.facts.name} (retried {archive['id'][-6:]})" if first else pair.facts.name
            new.append(_row(archive, name, pair))
            added[new[-1]["id"]] = pair.sides
    if new:
        connection.execute(insert(comparisons), new)
    if repeated:
        connection.execute(update(comparisons).where(comparisons.c.id == bindparam("first")), repeated)
    pairs.append_attempts(connection, added, held)


def _bounded(name: str) -> str:
    if len(name) <= _MAX_NAME:
        return name
    return f"{name[:_MAX_NAME]}…{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _facts(row: RowMapping) -> Pair:
    """With no error, so that a rerun may stand in for a pair that came without logs."""
    return Pair(name=row["name"], commit=row["metadata"].get("commit"), **row["stated"])


def _fitting(sides: Sides, id: str, held: Counter[tuple[str, Side]]) -> Sides:
    return {side: logs[: MAX_ATTEMPTS - held[id, side]] for side, logs in sides.items()}


def _stated(facts: Pair) -> dict[str, str]:
    stated: dict[str, str] = msgspec.to_builtins(msgspec.convert(facts, Stated, from_attributes=True))
    return stated


def _rerun(first: RowMapping, pair: PackedPair) -> dict[str, Any]:
    return pairs.fresh_job() | {
        "first": first["id"],
        "status": Status.QUEUED,
        "bulk": True,
        "stated": _stated(pair.facts) | first["stated"],
        "size": first["size"] + pairs.size_of(pair.sides),
    }


def _row(archive: RowMapping, name: str, pair: PackedPair) -> dict[str, Any]:
    facts, moment = pair.facts, now()
    return {
        "id": new_id(),
        "project": archive["project"],
        "experiment_id": archive["experiment_id"],
        "name": name,
        "stated": _stated(facts),
        "package": facts.package,
        "runner": facts.runner,
        "metadata": {"commit": facts.commit} if facts.commit else {},
        "size": pairs.size_of(pair.sides),
        "status": Status.FAILED if facts.error else Status.QUEUED,
        "error": facts.error and printable(facts.error),
        "retry": bool(facts.error and facts.runner),
        "bulk": True,
        "created_at": moment,
        "queued_at": moment,
        "finished_at": moment if facts.error else None,
    }
