"""The DAQ's own lines in `fanwatch check`."""

from collections.abc import Iterator

from edge.acquire.daq_errors import IN_USE, Trouble
from edge.acquire.daq_flags import PROPERTIES, Flags
from edge.acquire.daq_plan import TaskPlan
from edge.acquire.daq_task import Task, product_types
from edge.acquire.live import CheckResult


def failure(plan: TaskPlan, trouble: Trouble) -> Iterator[CheckResult]:
    if trouble.of_driver:
        yield CheckResult("driver", "failed", trouble.cause, trouble.advice)
        return
    yield _driver(plan)
    yield CheckResult("daq", "warning" if trouble.code == IN_USE else "failed", trouble.cause, trouble.advice)


def success(plan: TaskPlan, task: Task) -> Iterator[CheckResult]:
    yield _driver(plan)
    module = plan.module
    if others := {name: kind for name, kind in product_types(plan).items() if not module.is_called(kind)}:
        found = ", ".join(f"{name} is an {kind}" for name, kind in others.items())
        yield CheckResult("daq", "failed", f"{found}, not an {module.name}", "correct daq.module")
    else:
        devices = ", ".join(plan.devices)
        yield CheckResult("daq", "ok", f"{module.name} ({devices}) at {task.rate_hz:g} samples a second")
    yield _flags(plan, task.flags)


def _driver(plan: TaskPlan) -> CheckResult:
    standin = f"the stand-in on port {plan.standin_port}, not real sensors"
    return CheckResult("driver", "ok", standin if plan.standin_port else "NI-DAQmx")


def _flags(plan: TaskPlan, flags: Flags) -> CheckResult:
    detail = f"the module reports: {', '.join(sorted(flags.working)) or 'none'}"
    if others := sorted(set(PROPERTIES.values()) - flags.working):
        detail += f"; found from the signal alone: {', '.join(others)}"
    if not flags.missing:
        return CheckResult("flags", "ok", detail)
    reasons = "; ".join(f"{key}: {why}" for key, why in flags.missing.items())
    advice = "test each cable once by hand, and see that it raises `sensor`"
    unpowered = [each.channel.name for each in plan.inputs if not each.excitation_ma]
    if unpowered and "overcurrent" in flags.missing:
        advice += (
            f". NI reports a short only if all inputs have IEPE current, and {unpowered[0]} has none."
            " So restart the service after you repair a short"
        )
    return CheckResult("flags", "warning", f"{detail}. The driver refuses {reasons}", advice)
