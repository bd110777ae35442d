"""What a client's write does in the daemon: it is a process value, or an operator's command."""

from concurrent.futures import wait

from edge.alarms.by_channel import covered
from edge.alarms.lifecycle import RefusedError, Request
from edge.config.kinds import KINDS
from edge.outputs import Context
from edge.plc.messages import Refusal, Write
from edge.plc.points import ACKNOWLEDGE, INPUTS, OUT_OF_SERVICE
from edge.plc.word_order import WordOrder

ANSWER_WITHIN_S = 2.0


def set_values(context: Context, write: Write, order: WordOrder | None) -> Refusal | None:
    """Take all of the values or none.

    An impossible number also makes its own input bad, so the last good value ends.
    Only Modbus has an `order` of words.
    """
    configured = {each.label.casefold(): each for each in context.config.process_inputs}
    values, problems = [], []
    for name, number in write.numbers.items():
        label = name.removeprefix(INPUTS)
        if (process := configured.get(label.casefold())) is None:
            return Refusal("address", f"{label} is not in the configuration; add it under [[process]]")
        if process.topic:
            return Refusal("address", f"{process.label} comes from the MQTT topic {process.topic}")
        values.append((process, number))
    for process, number in values:
        if number is None:
            continue
        if problem := (order and order.problem(write.client, process, number)) or process.problem(number):
            context.set_value(process, None)
            problems.append(problem)
    if problems:
        return Refusal("value", problems[0])
    for process, number in values:
        context.set_value(process, number)
    return None


def command(context: Context, write: Write, by: str) -> Refusal | None:
    """Run all of the commands or none. An alarm may refuse any command, so one write may give it only one."""
    requests = []
    for name, number in write.numbers.items():
        is_flag = name != ACKNOWLEDGE and not name.endswith("/shelve_s")
        if number is None or (is_flag and number not in (0, 1)):
            return Refusal("value", f"{name} must be {'0 or 1' if is_flag else 'a whole number'}")
        requests += _requests(context, name, int(number), by)
    if len({request.kind for request in requests}) < len(requests):
        return Refusal("value", f"give {requests[0].kind} one command at a time")
    answers = [context.submit(request) for request in requests]
    wait(answers, ANSWER_WITHIN_S)
    if [answer for answer in answers if answer.cancel()]:
        return Refusal("busy", f"fanwatch did not get to the command within {ANSWER_WITHIN_S:g} s; try again")
    try:
        for answer in answers:
            answer.result()
    except RefusedError as error:
        return Refusal("state", str(error))
    return None


def _requests(context: Context, name: str, number: int, by: str) -> list[Request]:
    """A PLC may write a register in every scan, so a write that asks for no change makes no request."""
    if name == OUT_OF_SERVICE:
        change = Request("out_of_service" if number else "return_to_service", by=by)
        return [change] if bool(number) != context.journal.out_of_service else []
    if name == ACKNOWLEDGE:
        chosen = {kind for bit, kind in enumerate(KINDS) if number >> bit & 1}
        waiting = (alarm.kind for alarm in context.journal.present() if alarm.unacknowledged)
        return [Request("acknowledge", kind, by=by) for kind in waiting if kind in chosen]
    _, kind, action = name.split("/")
    if action == "acknowledge":
        return [Request("acknowledge", kind, by=by)] if number else []
    if number:
        return [Request("shelve", kind, number, by)]
    shelved = (alarm.kind for alarm in context.journal.present() if covered(alarm, "unshelve", None))
    return [Request("unshelve", kind, by=by)] if kind in shelved else []
