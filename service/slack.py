"""An event in the shape that Slack's incoming webhooks take."""

import html
from collections.abc import Mapping
from typing import Any

_MAX_TEXT = 2500  # Slack refuses a block of more than 3,000 characters


def message(type: str, data: Mapping[str, Any]) -> dict[str, Any]:
    subject = data.get("name") or data.get("package") or "rundiff"
    outcome = (data.get("verdict") or type).replace("_", " ").replace(".", " ")
    text = f"{subject}: {outcome}\n{data.get('summary') or data.get('error')}"[:_MAX_TEXT]
    return {
        # A log's words go only where Slack reads no markup, so they can mention no one and link nowhere.
        "text": f"rundiff: {outcome}",
        "blocks": [
            {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
            {"type": "section", "text": {"type": "mrkdwn", "text": f"<{html.escape(data['url'])}|Open in rundiff>"}},
        ],
    }
