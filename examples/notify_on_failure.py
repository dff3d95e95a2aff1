"""Have the Prefect server in PREFECT_API_URL post to a webhook when a run fails or crashes.

python examples/notify_on_failure.py URL

Set PREFECT_API_URL and PREFECT_API_AUTH_STRING as in the line that `fashion schedule` prints.
"""

import sys

from prefect.automations import Automation
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import EventTrigger


def notify_on_failure(url: str) -> None:
    webhook = CustomWebhookNotificationBlock(name="failed-night", url=url, json_data={"text": "{{body}}"})
    Automation(
        name="Tell of a failed night",
        trigger=EventTrigger(expect={"prefect.flow-run.Failed", "prefect.flow-run.Crashed"}),
        actions=[
            SendNotification(
                block_document_id=webhook.save("failed-night", overwrite=True),
                body="{{ flow.name }} failed: {{ flow_run.state.message }}",
            )
        ],
    ).create()


if __name__ == "__main__":
    notify_on_failure(sys.argv[1])
