"""Runs one call on one version of the project, and says what came of it, as a CallOutcome of protocol.ts."""

import contextlib
import dis
import importlib
import inspect
import io
import random

from .calls import Step, map_data
from .guard import TooSlow, effects, guarded, limited
from .shape import shape_of, without_address
from .version import source_files

CALL_SECONDS = 0.25
LOAD_SECONDS = 10


class Absent(Exception):
    pass


def replay(call, version):
    """In place of an outcome it may give "io", "unsteady", "slow", "absent" (no such function) or "broken" (set-up)."""
    try:
        with version:
            for step in call.steps:
                if isinstance(step.owner, str) and step.owner not in version.modules:
                    with limited(LOAD_SECONDS):
                        importlib.import_module(step.owner)
            effects.reset()
            chance = random.getstate()
            with guarded(), limited(CALL_SECONDS):
                outcome = run_steps(call)
            if random.getstate() != chance:
                outcome = "unsteady"
    except TooSlow:
        return "slow"
    except (Absent, ModuleNotFoundError):
        return "absent"
    except BaseException:
        outcome = "broken"
    return "io" if effects.io else outcome


def run_steps(call):
    results = {}
    given = []

    def build(value):
        return results[value] if isinstance(value, Step) else value.rebuild()

    for step in call.steps:
        owner = importlib.import_module(step.owner) if isinstance(step.owner, str) else build(step.owner)
        if inspect.getattr_static(owner, step.name, Absent) is Absent:
            raise Absent()
        args, kwargs = map_data(call.arguments(step), build)

        def run():
            member = getattr(owner, step.name)
            return finished(member if step.is_property else member(*args, **kwargs))

        given += [(arg, plain_shape(arg)) for arg in [*args, *kwargs.values()]]
        if step is not call.steps[-1]:
            results[step] = run()
            continue
        outcome = observe(run, None if isinstance(step.owner, str) else owner)
        mutated = [plain_shape(arg) for arg, shape in given if plain_shape(arg) != shape]
        return dict(outcome, mutated=mutated[0]) if mutated else outcome


def plain_shape(argument):
    """The project's own objects are there to be changed, so only plain data counts as mutated."""
    return shape_of(argument, special=lambda value: None if type(value) in (list, tuple, dict, set) else "…")


def finished(value):
    """The result of a coroutine that never waits. One that does wait needs an event loop, and so does I/O."""
    if not inspect.iscoroutine(value):
        return value
    try:
        value.send(None)
    except StopIteration as stop:
        return stop.value
    except RuntimeError as error:
        if "event loop" not in str(error):
            raise
    value.close()
    effects.io = True
    return None


def observe(job, receiver=None):
    """What `job` returns or raises, and what it prints. `receiver` is the object whose method it calls."""
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            value = job()
            outcome = {"value": shape_of(value, drains=True)}
        if value is None and receiver is not None:
            outcome["receiver"] = shape_of(receiver)
    except (Exception, SystemExit) as error:
        outcome = {"threw": type(error).__name__, "value": without_address(str(error)), "deliberate": is_deliberate(error)}
    return dict(outcome, printed=printed.getvalue()[-10000:]) if printed.getvalue() else outcome


def is_deliberate(error):
    """Whether a `raise` or an `assert` in the project's own code raised it."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    return code.co_filename in source_files and dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
