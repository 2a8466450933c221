"""Runs the real settlement state machine over the real binaries. Any error ends the run."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

from runtime import Function, Invocation
from stack import REPOSITORY, Stack

DEFINITION = json.loads((REPOSITORY / "statemachines/settlement.asl.json").read_text())
MOST_BRANCHES = 40


class Execution:
    def __init__(self, stack: Stack, request: Any, name: str = "bench") -> None:
        self.stack = stack
        self.invocations: list[Invocation] = []
        self.states_entered: list[str] = []
        stack.take_bill()
        started = time.perf_counter()
        execution = {"Name": name, "StartTime": datetime.now(UTC).isoformat()}
        self.run(DEFINITION, request, {"Execution": execution})
        self.seconds = time.perf_counter() - started
        self.bill = stack.take_bill()
        self.bill["state transitions"] = len(self.states_entered)

    def run(self, machine: Any, data: Any, context: Any) -> Any:
        name = machine["StartAt"]
        while name:
            self.states_entered.append(name)
            state = machine["States"][name]
            name = state.get("Next")
            match state["Type"]:
                case "Pass":
                    data = fill(state.get("Parameters", state.get("Result", data)), data, context)
                case "Task":
                    data = self.invoke(state["Resource"], data)
                case "Map":
                    self.each(state, data, context)
                case "Choice":
                    chosen = (rule["Next"] for rule in state["Choices"] if holds(rule, data))
                    name = next(chosen, state["Default"])
                case _:
                    raise AssertionError(f"the run did not finish: {state}")
        return data

    def each(self, state: Any, data: Any, context: Any) -> None:
        assert state["ResultPath"] is None

        def branch(item: Any) -> None:
            selected = fill(state["ItemSelector"], data, {"Map": {"Item": {"Value": item}}})
            self.run(state["ItemProcessor"], selected, context)

        with ThreadPoolExecutor(state.get("MaxConcurrency", MOST_BRANCHES)) as branches:
            list(branches.map(branch, select(state["ItemsPath"], data)))

    def invoke(self, resource: str, event: Any) -> Any:
        name = "-".join(re.findall("[A-Z][a-z]+", resource)).lower()
        with Function(self.stack, name) as function:
            invocation = function.invoke(event)
        self.invocations.append(invocation)
        return invocation.answer


def run_started(stack: Stack) -> None:
    """Runs what a command has asked Step Functions for."""
    for started in map(json.loads, stack.drain("executions")):
        Execution(stack, json.loads(started["input"]), started["name"])


def select(path: str, data: Any) -> Any:
    for field in path.split(".")[1:]:
        data = data.get(field)
    return data


def fill(template: Any, data: Any, context: Any) -> Any:
    if not isinstance(template, dict):
        return template
    return {
        name.removesuffix(".$"): select(value, context if value.startswith("$$") else data)
        if name.endswith(".$")
        else fill(value, data, context)
        for name, value in template.items()
    }


def holds(rule: Any, data: Any) -> bool:
    value = select(rule["Variable"], data)
    if "IsPresent" in rule:
        return bool((value is not None) == rule["IsPresent"])
    return bool(value == rule["BooleanEquals"])
