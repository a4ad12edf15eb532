"""An experiment's root causes and pairs, and their triage."""

from functools import partial

from flask import Response, redirect, request, url_for
from flask.typing import ResponseReturnValue

from rundiff.experiment.marks import MarkKind
from rundiff.experiment.summary import Summary, retry_list
from rundiff.render.html.lines import page_number
from service import comparisons, experiments, triage
from service.access import backend
from service.api.requests import ExperimentQuery, NewMark
from service.errors import NotFoundError
from service.experiments import Experiment
from service.web.comparisons import line_linker
from service.web.pages import asked_filters, asked_position, attachment, filled, next_address, render_page
from service.web.session import guarded, project

CAUSES_PER_PAGE = 50

routes = guarded("experiments")


@routes.get("/experiments")
def index() -> str:
    query = filled(ExperimentQuery(exclude=("limit",)), request.args)
    page = experiments.find(backend(), project(), **query)
    return render_page("experiments.html", page=page, statuses=tuple(experiments.Status))


@routes.get("/experiments/<id>")
def show(id: str) -> str:
    experiment, summary = _summarized(id)
    last = page_number(len(summary.groups), CAUSES_PER_PAGE)
    page = min(asked_position().get("page", 1), last)
    groups = [*summary.new_groups, *summary.marked_groups][(page - 1) * CAUSES_PER_PAGE : page * CAUSES_PER_PAGE]
    examples = comparisons.named(backend(), project(), id, [group.example for group in groups])
    return render_page(
        "experiment_summary.html",
        experiment=experiment,
        summary=summary,
        groups=groups,
        page=page,
        last_page=last,
        kinds=tuple(MarkKind),
        line_urls={example.name: line_linker(example) for example in examples},
        pair_url=lambda name: url_for(".pair", id=id, name=name),
        filter_url=partial(_filter_url, id),
    )


@routes.get("/experiments/<id>/pairs")
def pairs(id: str) -> str:
    experiment = experiments.get(backend(), project(), id)
    page = comparisons.find(backend(), project(), asked_filters(experiment_id=id), after=request.args.get("after"))
    return render_page("experiment_pairs.html", experiment=experiment, group=None, page=page)


@routes.get("/experiments/<id>/pair")
def pair(id: str) -> ResponseReturnValue:
    experiment = experiments.get(backend(), project(), id)
    found = comparisons.named(backend(), project(), experiment.id, [request.args.get("name", "")])
    if not found:
        raise NotFoundError("the experiment has no such pair")
    return redirect(url_for("web.comparisons.show", id=found[0].id))


@routes.get("/experiments/<id>/causes/<root_cause>")
def members(id: str, root_cause: str) -> ResponseReturnValue:
    experiment, summary = _summarized(id)
    try:
        group = experiments.root_cause(summary, root_cause)
    except NotFoundError:  # as when its last pair has just been overruled
        return redirect(url_for(".show", id=id))
    page = experiments.members(backend(), project(), experiment, group, after=request.args.get("after"))
    return render_page("experiment_pairs.html", experiment=experiment, group=group, page=page)


@routes.post("/experiments/<id>/causes/<root_cause>/mark")
def mark(id: str, root_cause: str) -> ResponseReturnValue:
    experiment = experiments.get(backend(), project(), id)
    if "clear" in request.form:
        triage.clear_mark(backend(), project(), root_cause)
    else:
        triage.set_mark(backend(), project(), root_cause, **filled(NewMark(), request.form))
    return redirect(next_address(url_for(".show", id=experiment.id)), 303)


@routes.get("/experiments/<id>/retry-list")
def retry(id: str) -> Response:
    _, summary = _summarized(id)
    return attachment(retry_list(summary), "text/plain", "retry-list.txt")


def _summarized(id: str) -> tuple[Experiment, Summary]:
    experiment = experiments.get(backend(), project(), id)
    return experiment, experiments.summary(backend(), project(), experiment)


def _filter_url(id: str, verdict: str, cause: str | None = None) -> str:
    if verdict == "unreadable":
        return url_for(".pairs", id=id, status=comparisons.Status.FAILED)
    return url_for(".pairs", id=id, verdict=verdict, cause=cause)
