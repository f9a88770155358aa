"""Runs the examples in docstrings, the README and the task on the old and the new code."""

import ast
import doctest
import re

from .guard import TooSlow, effects, guarded, limited
from .replay import CALL_SECONDS, observe

FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def sessions(request):
    """Yields (path, source, examples). The examples of one session share their variables."""
    for example in request["examples"]:
        yield example["path"], example["source"], [doctest.Example(example["call"], example.get("expected", ""))]
    for file in request["files"]:
        names = {name for one in request["functions"] for name in (one["name"], one.get("parent")) if name}
        try:
            nodes = ast.walk(ast.parse(file["after"] or ""))
            documented = [node for node in nodes if isinstance(node, (ast.Module, ast.ClassDef, ast.FunctionDef))]
            for text in filter(None, map(ast.get_docstring, documented)):
                if names.intersection(re.findall(r"\w+", text)):
                    examples = doctest.DocTestParser().get_examples(text)
                    yield file["path"], "comment", [one for one in examples if not one.options.get(doctest.SKIP)]
        except (SyntaxError, ValueError):
            continue


def run_session(file, examples, version):
    """For each example: its outcome, whether that is what the text shows, and the changed functions that it ran."""
    results = []
    with version:
        scope = dict(vars(version.import_file(file)))
        scope.setdefault(scope["__name__"].partition(".")[0], __import__(scope["__name__"]))
        for example in examples:
            effects.reset()
            values = []
            try:
                with guarded(), limited(CALL_SECONDS):
                    outcome = observe(lambda: evaluate(example.source, scope, values))
                    passes = matches(example, outcome, values)
            except TooSlow:
                break
            if effects.io:
                break
            results.append((outcome, passes, sorted(effects.reached)))
    return results


def evaluate(source, scope, values):
    try:
        code = compile(source, "<example>", "eval")
    except SyntaxError:
        return exec(source, scope)
    values.append(eval(code, scope))
    # Describing an iterator would use it up before the next example.
    return "<iterator>" if hasattr(values[0], "__next__") else values[0]


def matches(example, outcome, values):
    if example.exc_msg or "threw" in outcome:
        return outcome.get("threw", "\n") in (example.exc_msg or "")
    shown = outcome.get("printed", "") + "".join(repr(value) + "\n" for value in values if value is not None)
    if doctest.OutputChecker().check_output(example.want, shown, FLAGS):
        return True
    try:
        return values == [ast.literal_eval(example.want.strip())]
    except (SyntaxError, ValueError):
        return False
