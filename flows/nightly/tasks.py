"""Running a plain function as a Prefect task, and a flow from a command."""

from collections.abc import Callable, Sequence
from typing import Any

import httpx
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Failed

from storage import UserError


def run_as_task(name: str, step: Callable[[], object], retry_seconds: Sequence[float]) -> None:
    """A passing fault is tried again after each wait. Bad input fails at once, with no traceback in the log."""
    refusals: list[UserError] = []

    # A closure, since Prefect would walk through the tables in a task's arguments and results.
    def attempt() -> Any:
        try:
            step()
        except UserError as error:
            if _is_network_fault(error):
                raise
            refusals.append(error)
            return Failed(message=str(error))
        return None

    retrying = {"retries": len(retry_seconds), "retry_delay_seconds": list(retry_seconds) or 0}
    state = task(attempt, name=name, cache_policy=NO_CACHE, persist_result=False, **retrying)(
        return_state=True
    )
    if refusals:
        raise refusals[0]
    state.result()


def run_flow(flow: Any, **parameters: Any) -> Any:
    """The flow's result, or a UserError that says why it failed."""
    try:
        state = flow(**parameters, return_state=True)
    except RuntimeError as error:
        if not _is_network_fault(error):
            raise
        raise UserError(f"{error}. Start that server, or unset PREFECT_API_URL.") from None
    if not state.is_completed():
        raise UserError(state.message)
    return state.result()


def _is_network_fault(error: BaseException | None) -> bool:
    """Such as a model hub that can't be reached tonight."""
    while error is not None and not isinstance(error, ConnectionError | TimeoutError | httpx.TransportError):
        error = error.__cause__
    return error is not None
