"""OPC UA events: what an alarm's event says, and the rules of part 4 for their queues and filters.

asyncua takes a queue size of 1 literally, drops events in silence, and matches no subtype in `OfType`.
It has no settings for these, so two of its inner classes are replaced by subclasses.
"""

# asyncua annotates with subclasses of int and str that its own constants do not have.
# mypy: disable-error-code="attr-defined, arg-type, misc"

from datetime import UTC, datetime
from secrets import token_bytes
from typing import TYPE_CHECKING, Any

from asyncua import ua
from asyncua.common.event_objects import EventQueueOverflowEvent
from asyncua.server import internal_subscription, subscription_service
from asyncua.server.monitored_item_service import MonitoredItemService, WhereClauseEvaluator

from edge.plc.messages import OPCUA_NAMESPACE
from edge.wording import words

if TYPE_CHECKING:
    from edge.alarms.events import AlarmPayload

ALARM_EVENT_TYPE = ua.NodeId("/alarm", OPCUA_NAMESPACE)
SEVERITIES = {"low": 300, "medium": 600, "high": 900}
INFORMATION = 100
"""The severity of an event that asks nothing of an operator."""
SHORTEST_QUEUE = 250
"""Enough for every kind of alarm to change several times between two answers to a client."""


def describe(alarm: "AlarmPayload") -> tuple[str, int]:
    """The event's message and severity.

    Many clients show only these, so only a raise may look like a raise.
    """
    change = alarm["change"]
    label, message = f"{words(change).capitalize()}: ", alarm["summary"] or alarm["meaning"]
    if change != "raised" and not message.startswith(label):
        message = label + message
    needs_operator = change in ("raised", "worsened") or alarm["state"] == "unacknowledged"
    return message, SEVERITIES[alarm["priority"]] if needs_operator else INFORMATION


def install() -> None:
    """For every subscription that this process makes from now on."""
    internal_subscription.MonitoredItemService = _MonitoredItems
    subscription_service.InternalSubscription = _Subscription


class _MonitoredItems(MonitoredItemService):
    def event_filter(self, item_id: int) -> ua.EventFilter | None:
        """None for an item that watches a value."""
        item = self._monitored_items.get(item_id)
        return item.filter if item and item.where_clause_evaluator else None

    def _create_events_monitored_item(self, params: Any) -> ua.MonitoredItemCreateResult:
        self._revise(params.RequestedParameters)
        return super()._create_events_monitored_item(params)

    def _modify_monitored_item(self, params: Any) -> ua.MonitoredItemModifyResult:
        if before := self.event_filter(params.MonitoredItemId):
            wanted = params.RequestedParameters
            if not isinstance(wanted.Filter, ua.EventFilter):
                wanted.Filter = before
            self._revise(wanted)
            evaluator = WhereClauseEvaluator(self.logger, self.aspace, wanted.Filter.WhereClause)
            self._monitored_items[params.MonitoredItemId].where_clause_evaluator = evaluator
        return super()._modify_monitored_item(params)

    def _revise(self, wanted: Any) -> None:
        """The alarm event is the only one that is filtered, and BaseEventType is its only supertype."""
        wanted.QueueSize = max(self._revise_queue_size(wanted.QueueSize), SHORTEST_QUEUE)
        base = ua.LiteralOperand(ua.Variant(ua.NodeId(ua.ObjectIds.BaseEventType)))
        for element in wanted.Filter.WhereClause.Elements:
            if element.FilterOperator == ua.FilterOperator.OfType and element.FilterOperands == [base]:
                element.FilterOperands = [ua.LiteralOperand(ua.Variant(ALARM_EVENT_TYPE))]


class _Overflow(ua.EventFieldList):
    """Stands in a queue for the events that were dropped."""


class _Subscription(internal_subscription.InternalSubscription):
    monitored_item_srv: _MonitoredItems

    async def enqueue_event(self, mid: int, eventdata: ua.EventFieldList, maxsize: int) -> None:
        """A full queue drops its oldest event, and begins with one overflow event beyond its size."""
        queue = self._triggered_events.get(mid)
        if queue and len(queue) >= maxsize + isinstance(queue[0], _Overflow):
            if isinstance(queue.popleft(), _Overflow):
                queue.popleft()
            queue.appendleft(self._overflow(mid, eventdata.ClientHandle))
        await super().enqueue_event(mid, eventdata, maxsize=0)

    def _overflow(self, item_id: int, client_handle: int) -> _Overflow:
        message = "Events were lost. Read the alarms' tags for their present state."
        event = EventQueueOverflowEvent(ua.NodeId(ua.ObjectIds.Server), message, SEVERITIES["high"])
        event.EventId, event.SourceName = token_bytes(16), "Internal/EventQueueOverflow"
        event.Time = event.ReceiveTime = datetime.now(UTC)
        selected = self.monitored_item_srv.event_filter(item_id)
        assert selected
        return _Overflow(client_handle, event.to_event_fields(selected.SelectClauses))
