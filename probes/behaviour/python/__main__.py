"""The behaviour probe for Python: `python -m pawl_behaviour <request> <findings>`, in the project's root."""

import builtins
import inspect
import json
import os
import resource
import sys

from .calls import Call, Record, Step
from .compare import Comparison
from .examples import run_session, sessions
from .guard import audit, effects, limited
from .recorder import Recorder
from .replay import LOAD_SECONDS
from .tests import run_tests
from .version import Version, module_names

MAX_BYTES = 2 << 30
# Of the calls that were not seen to run a changed function. A generator, say, runs only later.
MAX_OTHER_SEEDS = 300

with open(sys.argv[1], encoding="utf-8") as request_file:
    request = json.load(request_file)
output = open(sys.argv[2], "ab", buffering=0)
functions = request["functions"]
recorder = Recorder()

test_paths = {os.path.abspath(file) for file in request["testPaths"]}
markers = [(os.path.abspath(one["path"]), n, *one["lines"]) for n, one in enumerate(functions) if one["changed"]]
old_texts = {os.path.abspath(file["path"]): file["before"] for file in request["files"]}
new_texts = {os.path.abspath(file["path"]): file["after"] for file in request["files"]}
before = Version(old_texts, test_paths)
after = Version(new_texts, test_paths, markers)
# The tests get a copy of their own, so that whatever they leave behind is in neither of the two that are compared.
recorded = Version(new_texts, test_paths, markers, recorder.watch_module)


def report(**finding):
    output.write((json.dumps({key: value for key, value in finding.items() if value is not None}) + "\n").encode())


def on_reached(number):
    effects.reached.add(number)
    effects.runs += 1
    function, frame = functions[number], sys._getframe(1)
    if function["isPublic"] and "parent" not in function and frame.f_code.co_name == function["name"]:
        recorder.note_inner(frame)


def load_changed_files():
    for file in request["files"]:
        # Importing one of these would run the program.
        if file["after"] is None or os.path.basename(file["path"]) in ("__main__.py", "setup.py"):
            continue
        try:
            for version in [recorded, after] + ([] if file["before"] is None else [before]):
                with version, limited(LOAD_SECONDS):
                    version.import_file(os.path.abspath(file["path"]))
        except BaseException:
            report(type="unloadable", path=file["path"])


def check_examples():
    for path, source, examples in sessions(request):
        try:
            _, old, new, again = [run_session(os.path.abspath(path), examples, one) for one in (recorded, before, after, after)]
        except BaseException:
            continue
        for example, (then, passed, _), (now, passes, reached), repeated in zip(examples, old, new, again):
            if example.want and repeated[0] == now:
                text = dict(call=example.source.strip(), expected=(example.exc_msg or example.want).strip(), source=source)
                report(type="example", **text, reached=reached, before=then, after=now, passedBefore=passed, passes=passes)


def seeds(first_example):
    calls = [(step, "example" if position >= first_example else "test") for step, position in recorder.order.items()]
    yield from (recorder.call_for(step, origin) for step, origin in calls if step in recorder.reaching)
    names = {one["name"] for one in functions}
    others = [recorder.call_for(step, origin) for step, origin in calls if step not in recorder.reaching]
    # A call on an object may show what an earlier, changed call did to it.
    others.sort(key=lambda call: not any(step in recorder.reaching or step.name in names for step in call.steps))
    yield from others[:MAX_OTHER_SEEDS]


def guesses(compared):
    """Calls with made-up arguments. A method is called on an object that a test built, or else on a new one."""
    for one in functions:
        module = module_names.get(os.path.abspath(one["path"]))
        name, parent = one["name"], one.get("parent")
        if not module or not one["isPublic"] or name == "__hash__":
            continue
        member = inspect.getattr_static(getattr(after.modules.get(module), parent or "", None), name, None)
        built = next((call.steps for call in compared if any(step.name == parent for step in call.steps)), None)
        for index, args in enumerate(with_records(one["guesses"])):
            if not parent or name == "__init__":
                steps = [Step(module, parent or name, args, {})]
            else:
                fresh = [Step(module, parent, with_records(one["constructorGuesses"])[index], {})]
                steps = built if built and index % 2 == 0 else fresh
                maker = next(step for step in steps if step.name == parent)
                steps = steps + [Step(maker, name, args, {}, isinstance(member, property))]
            yield Call(steps, "guess", "guessed")


def with_records(data):
    """In a guess, the names of attributes begin with a dot, and the keys of a dict do not."""
    if isinstance(data, list):
        return [with_records(item) for item in data]
    if not isinstance(data, dict):
        return data
    fields = {key.lstrip("."): with_records(value) for key, value in data.items()}
    return Record(**fields) if any(key.startswith(".") for key in data) else fields


def main():
    builtins.__pawl_reached__ = on_reached
    sys.addaudithook(audit)
    sys.argv[1:] = []
    if os.path.isdir("src"):
        sys.path.append(os.path.abspath("src"))
    recorder.is_on = True
    with recorded:
        run_tests(request, recorded, report)
    first_example = len(recorder.order)
    load_changed_files()
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    check_examples()
    recorder.is_on = False
    Comparison(before, after, request, report).run(seeds(first_example), guesses)


main()
# The project's threads and exit handlers must not keep the process alive.
os._exit(0)
