"""/api/v1/webhooks"""

from typing import Any

from marshmallow import RAISE

from service import webhooks
from service.access import backend
from service.api import requests, responses
from service.api.routing import blueprint, project
from service.store.paging import Page
from service.webhooks import Webhook

routes = blueprint("webhooks", "What was sent, and how each attempt went")


@routes.route("/webhooks")
@routes.arguments(requests.WebhookQuery, location="query", unknown=RAISE, as_kwargs=True)
@routes.response(200, responses.WebhookPage)
def find(**query: Any) -> Page[Webhook]:
    """List webhooks, newest first"""
    return webhooks.find(backend(), project(), **query)


@routes.route("/webhooks/<id:id>")
@routes.response(200, responses.Webhook)
def get(id: str) -> Webhook:
    """Get a webhook with its attempts"""
    return webhooks.get(backend(), project(), id)


@routes.route("/webhooks/<id:id>/resend", methods=["POST"])
@routes.response(202, responses.Webhook)
def send_again(id: str) -> Webhook:
    """Send a webhook again, with a new day of retries"""
    return webhooks.send_again(backend(), project(), id)
