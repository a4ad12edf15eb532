import gzip
import lzma
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import pytest

from rundiff.engine import compare_logs
from rundiff.judge.team import load_rules
from rundiff.render.formats import MEDIA_TYPES
from service.store import tables
from service.store.compression import compress, decompress
from service.store.database import now
from tests.logs import PAIRS, panic, suite
from tests.servers import BASELINE, CANDIDATE
from tests.service.harness import BETA_FAILURE, BETA_PASS, STABLE_PASS, crater_failure, crater_tests
from workers import sweeper


def test_a_post_is_accepted_at_once_and_judged_later(api):
    answer = api.upload(baseline=BASELINE, candidate=CANDIDATE)

    assert (answer.status_code, answer.json["status"]) == (202, "queued")
    queued = api.get(answer.headers["Location"] + "?wait=0.05")
    assert (queued["status"], queued["revision"], queued["report"], queued["error"]) == ("queued", 0, None, None)
    assert api.call("GET", answer.headers["Location"] + "/report").status_code == 409
    api.work()
    done = api.get(answer.headers["Location"])
    assert (done["status"], done["revision"], done["report"]["cause"]) == ("done", 1, "compile_error")


def test_the_service_gives_the_report_that_the_engine_gives(api):
    ids = {api.post(pair.baselines, pair.candidates): pair for pair in PAIRS[::8]}
    api.work()

    for id, pair in ids.items():
        assert api.get(f"comparisons/{id}")["report"] == compare_logs(pair.baselines, pair.candidates).to_dict()


def test_json_takes_a_text_or_a_list_for_each_side(api):
    sent = {"baseline": STABLE_PASS.decode(), "candidate": [BETA_FAILURE.decode(), BETA_PASS.decode()]}
    stated = {"package": "ledger", "candidate_toolchain": "mine", "metadata": {"run": [1, None], "nul": "\0"}}
    location = api.call("POST", "comparisons", json=sent | stated).headers["Location"]
    api.work()

    found = api.get(location)
    assert (found["verdict"], found["cause"]) == ("spurious_regression", "flaky")
    assert (found["package"], found["report"]["candidate"]["toolchain"]) == ("ledger", "mine")
    assert found["metadata"] == stated["metadata"]


def test_logs_of_two_packages_get_a_warning(api):
    assert "routelet" in api.judged(STABLE_PASS, CANDIDATE)["report"]["warnings"][0]


def test_a_log_is_stored_once_however_it_was_compressed_and_comes_back_as_it_was(api):
    for baseline in (BASELINE, gzip.compress(BASELINE), lzma.compress(BASELINE)):
        id = api.post(baseline, CANDIDATE + b"\x00\xff")

    assert api.count(tables.logs) == 2
    assert api.call("GET", f"comparisons/{id}/logs/baseline/1").data == BASELINE
    assert api.call("GET", f"comparisons/{id}/logs/candidate/1").data == CANDIDATE + b"\x00\xff"
    assert api.call("GET", f"comparisons/{id}/logs/candidate/{10**30}").status_code == 404


def test_a_report_comes_in_every_format(api):
    id = api.judged()["id"]

    for format, media_type in MEDIA_TYPES.items():
        answer = api.call("GET", f"comparisons/{id}/report?format={format}")
        assert (answer.mimetype, "E0282" in answer.text) == (media_type, True)
        assert "sandbox" in answer.headers["Content-Security-Policy"]


def test_a_rerun_adds_a_revision_and_leaves_the_first_report_alone(api):
    first = api.judged(STABLE_PASS, BETA_FAILURE)
    path = f"comparisons/{first['id']}"

    assert api.upload(f"{path}/reruns", candidate=BETA_PASS).status_code == 202
    api.work()

    assert (first["verdict"], api.get(path)["verdict"]) == ("genuine_regression", "spurious_regression")
    assert api.get(path)["revision"] == 2
    assert api.get(f"{path}/report?revision=1") == first["report"]
    assert api.call("GET", f"{path}/report?revision=3").status_code == 404


def test_reruns_stop_at_the_limit_of_attempts(api):
    id = api.post(candidate=[CANDIDATE] * 10)

    answer = api.upload(f"comparisons/{id}/reruns", candidate=CANDIDATE)

    assert (answer.status_code, api.count(tables.attempts)) == (422, 11)


def test_a_report_of_another_release_is_served_as_it_was_written(api):
    id = api.judged()["id"]
    with api.backend.database.read() as connection:
        written = msgspec.json.decode(
            decompress(connection.scalar(tables.reports.select().with_only_columns(tables.reports.c.data)))
        )
    del written["untested"]
    api.set(tables.reports, data=compress(msgspec.json.encode(written)))

    assert api.get(f"comparisons/{id}")["report"] == written


def test_judging_again_applies_the_teams_rules_of_today(make_api, tmp_path):
    first = make_api().judged(STABLE_PASS, crater_failure("the vault is sealed"))
    (tmp_path / "rules.toml").write_text(
        '[[noise]]\npattern = "vault is sealed"\ncause = "environment"\nwhy = "Ours."\n'
    )
    api = make_api(rules=load_rules(tmp_path / "rules.toml"))

    assert api.call("POST", f"comparisons/{first['id']}/judge").status_code == 202
    api.work()

    assert (first["cause"], api.get(f"comparisons/{first['id']}")["cause"]) == ("test_failure", "environment")


def test_two_sides_under_one_key_make_one_comparison(api):
    first = api.upload(key="run-7", candidate=CANDIDATE, metadata='{"a": 1}').json
    api.work()
    assert api.get(f"comparisons/{first['id']}")["status"] == "waiting"
    assert api.call("POST", f"comparisons/{first['id']}/judge").status_code == 409

    second = api.upload(key="run-7", baseline=BASELINE, metadata='{"b": 2}').json
    api.work()

    assert second == {"id": first["id"], "status": "queued"}
    found = api.get(f"comparisons/{first['id']}")
    assert (found["verdict"], found["metadata"]) == ("genuine_regression", {"a": 1, "b": 2})


def test_sides_that_come_at_the_same_moment_still_meet(api):
    posts = [
        {"key": f"run-{n}", side: log}
        for n in range(8)
        for side, log in (("baseline", BASELINE), ("candidate", CANDIDATE))
    ]
    with ThreadPoolExecutor(8) as pool:
        assert {answer.status_code for answer in pool.map(lambda fields: api.upload(**fields), posts)} == {202}

    assert [row["status"] for row in api.get("comparisons")["items"]] == ["queued"] * 8


def test_a_side_that_waits_a_day_in_vain_fails(api):
    id = api.upload(key="run-7", candidate=CANDIDATE).json["id"]
    api.set(tables.comparisons, queued_at=now() - timedelta(hours=25))

    sweeper.tidy(api.backend)

    assert api.get(f"comparisons/{id}")["error"] == "the other side was never posted"


def test_an_idempotency_key_returns_the_first_job_even_to_simultaneous_repeats(api):
    def post(baseline):
        return api.post(baseline, headers={"Idempotency-Key": "k1"})

    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(post, [BASELINE, gzip.compress(BASELINE)] * 3))

    assert (len(ids), api.count(tables.comparisons), api.count(tables.attempts)) == (1, 1, 2)
    other = api.upload(baseline=BASELINE, candidate=BASELINE, headers={"Idempotency-Key": "k1"})
    assert (other.status_code, list(other.json["errors"])) == (422, ["Idempotency-Key"])


def test_a_repeated_rerun_is_not_counted_as_another_attempt(api):
    id = api.post()

    for _ in range(2):
        api.upload(f"comparisons/{id}/reruns", candidate=CANDIDATE, headers={"Idempotency-Key": "k2"})

    assert api.count(tables.attempts) == 3


def test_a_list_pages_from_the_newest_and_filters(api):
    ids = [api.post(), api.post(STABLE_PASS, BETA_PASS), api.post(package="100%_sure")]
    api.work()
    ids.append(api.post())

    def listed(query):
        return [row["id"] for row in api.get(f"comparisons?{query}")["items"]]

    first = api.get("comparisons?limit=3")
    assert [row["id"] for row in first["items"]] + listed(f"after={first['next']}") == ids[::-1]
    assert api.get("comparisons?limit=4")["next"] is None
    assert listed("verdict=unchanged") == listed("package=tally") == listed("search=TALL") == [ids[1]]
    assert listed("cause=compile_error") == [ids[2], ids[0]]
    assert listed("search=%25") == [ids[2]]
    assert listed("status=queued") == [ids[3]]


def test_an_override_stands_beside_the_verdict(api):
    path = f"comparisons/{api.post()}"
    override = {"verdict": "spurious_regression", "note": "agreed breakage"}
    assert api.call("PUT", f"{path}/override", json=override).status_code == 409
    api.work()

    api.call("PUT", f"{path}/override", json=override)

    found = api.get(path)
    assert (found["report"]["verdict"], found["override"]) == ("genuine_regression", "spurious_regression")
    assert len(api.get("comparisons?verdict=spurious_regression")["items"]) == 1
    api.call("DELETE", f"{path}/override")
    assert api.get(path)["override"] is None


def test_an_override_lapses_when_a_rerun_shows_a_failure_that_the_triager_has_not_seen(api):
    path = f"comparisons/{api.judged(STABLE_PASS, BETA_FAILURE)['id']}"
    api.call("PUT", f"{path}/override", json={"verdict": "unchanged"})
    overrides = []

    for rerun in (BETA_FAILURE, crater_tests(suite(failed={"rounds": panic("boom", "rounds")}))):
        api.upload(f"{path}/reruns", candidate=rerun)
        api.work()
        overrides.append(api.get(path)["override"])

    assert overrides == ["unchanged", None]


@pytest.mark.parametrize(
    ("other", "field"),
    [
        ({"metadata": '{"commit": "bbbbbbb"}'}, "key"),
        ({"candidate_toolchain": "nightly"}, "key"),
        ({"webhook_url": "https://b.example/"}, "webhook_url"),
    ],
)
def test_a_key_takes_no_rerun_of_something_else(api, other, field):
    first = {
        "key": "pr-7",
        "metadata": '{"commit": "aaaaaaa"}',
        "candidate_toolchain": "beta",
        "webhook_url": "https://a.example/",
    }
    api.upload(candidate=BETA_FAILURE, **first)

    refused = api.upload(candidate=BETA_FAILURE, **first | other)

    assert (refused.status_code, list(refused.json["errors"])) == (409, [field])
    assert api.upload(candidate=BETA_FAILURE, **first).status_code == 202


def test_slips_of_the_hand_are_refused(api):
    forgot_the_at = api.upload(baseline="stable.log", candidate=CANDIDATE)

    assert "put @ before its name" in forgot_the_at.json["errors"]["baseline"][0]
    assert [
        list(api.call("GET", f"comparisons?{query}").json["errors"]) for query in ("verdit=fixed", "after=zzz")
    ] == [["verdit"], ["after"]]


def test_deleting_a_comparison_deletes_the_logs_that_no_other_has(api):
    kept, deleted = api.judged(), api.judged(candidate=BETA_FAILURE, headers={"Idempotency-Key": "k"})

    assert api.call("DELETE", f"comparisons/{deleted['id']}").status_code == 204

    assert api.call("DELETE", f"comparisons/{deleted['id']}").status_code == 404
    assert (api.count(tables.logs), api.count(tables.reports), api.count(tables.idempotency_keys)) == (2, 1, 0)
    assert api.call("GET", f"comparisons/{kept['id']}/logs/baseline/1").data == BASELINE


def test_retention_deletes_only_what_has_ended_long_ago(make_api):
    api = make_api(retention_days=30)
    ended, still_open = api.experiment(), api.experiment()
    api.post(STABLE_PASS, BETA_PASS, f"{ended}/comparisons")
    api.call("POST", f"{ended}/close")
    kept = {api.post(path=f"{still_open}/comparisons")}
    api.judged()
    long_ago = now() - timedelta(days=31)
    api.set(tables.comparisons, finished_at=long_ago)
    with api.backend.database.write() as connection:
        connection.execute(tables.experiments.update().filter_by(status="done").values(finished_at=long_ago))
    kept |= {api.judged()["id"], api.post()}

    while sweeper.tidy(api.backend):
        pass

    assert {row["id"] for row in api.get("comparisons")["items"]} == kept
    assert (api.count(tables.experiments), api.count(tables.logs)) == (1, 2)
