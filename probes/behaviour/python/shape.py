"""Describes values and calls as a Python programmer would write them. The forms are those of Shape in protocol.ts."""

import enum
import itertools
import re
import sys
import types
from collections.abc import Iterator, Mapping, MappingView, Set

from .calls import SCALARS, Opaque, Record, Step
from .version import source_files

MAX_NODES = 3000
MAX_DEPTH = 8
# How much of an iterator is taken.
MAX_YIELDS = 50
# For each special method: what goes before the object, between it and the argument, and at the end.
OPERATORS = {
    "__call__": ("", "(", ")"),
    "__getitem__": ("", "[", "]"),
    **{"__%s__" % name: (name + "(", "", ")") for name in "len str repr bool int float iter next reversed abs".split()},
    **{"__%s__" % name: ("", " %s " % sign, "") for name, sign in zip("eq ne lt le gt ge add sub mul".split(), "== != < <= > >= + - *".split())},
}


def group(opening, items, closing):
    return {"open": opening, "close": closing, "items": [list(item) for item in items]}


def shape_of(root, drains=False, special=lambda value: None):
    """`special` may describe a value in its own way. Iterators are consumed only if `drains`."""
    nodes = itertools.count()

    def visit(value, around):
        kind = type(value)
        if kind in SCALARS:
            return repr(value)
        own = special(value)
        if own:
            return own
        if id(value) in around or len(around) > MAX_DEPTH or next(nodes) > MAX_NODES:
            return "…"

        def inner(item):
            return visit(item, around + [id(value)])

        def listing(opening, items, closing, most=MAX_NODES):
            return group(opening, [("", inner(item)) for item in itertools.islice(items, most)], closing)

        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return group(kind.__name__ + "(", [(name + "=", inner(getattr(value, name))) for name in value._fields], ")")
        if isinstance(value, list):
            return listing("[", value, "]")
        if isinstance(value, tuple):
            return listing("(", value, ",)" if len(value) == 1 else ")")
        if isinstance(value, MappingView):
            return listing("[", value, "]")
        if isinstance(value, Set):
            return listing("{", sorted(value, key=brief), "}") if value else "set()"
        if isinstance(value, Mapping):
            return group("{", [(brief(key) + ": ", inner(value[key])) for key in itertools.islice(value, MAX_NODES)], "}")
        if isinstance(value, Iterator):
            return listing("yields [", value, "]", MAX_YIELDS) if drains else "<iterator>"
        if isinstance(value, (types.FunctionType, types.MethodType)):
            return "<function>"
        if kind is not Record and (not is_projects(kind) or isinstance(value, (enum.Enum, BaseException) + SCALARS)):
            return without_address(repr(value))
        # Private attributes are left out: how an object keeps its state is not behaviour.
        names = list(getattr(value, "__dict__", None) or getattr(kind, "__slots__", ()))
        items = [(name + "=", inner(getattr(value, name, None))) for name in names if not name.startswith("_")]
        if not items and kind.__repr__ is not object.__repr__:
            return without_address(repr(value))
        return dict(group(kind.__name__ + "(", items, ")"), isInstance=True)

    return visit(root, [])


def is_projects(kind):
    return getattr(sys.modules.get(kind.__module__), "__file__", None) in source_files


def without_address(text):
    return re.sub(r" at 0x[\da-f]+", "", text)


def brief(value):
    """A short text for any value. An iterator is shown by what it would yield, if that can be had without using it."""
    if isinstance(value, (types.FunctionType, types.BuiltinFunctionType, type)):
        return value.__name__.replace("<lambda>", "lambda: …")
    if type(value).__name__.endswith("_iterator"):
        return "iter(%s)" % brief(value.__reduce__()[1][0])
    return without_address(repr(value))


def call_text(call):
    """The call as one expression if it can be, as in `Cart().add(2).total()`, and otherwise as statements."""
    expressions = {}
    statements = []
    used = {maker for step in call.steps for maker in step.dependencies()}

    def is_statement(step):
        return step is not call.steps[-1] and not step.chains and step not in used

    def stand_in(value):
        if isinstance(value, Step):
            return group("", [("", part) for part in expressions[value]], "")
        return value.text if isinstance(value, Opaque) else None

    for step in call.steps:
        args, kwargs = call.arguments(step)
        items = [("", shape_of(arg, special=stand_in)) for arg in args]
        items += [(name + "=", shape_of(arg, special=stand_in)) for name, arg in kwargs.items()]
        owner = [] if isinstance(step.owner, str) else [stand_in(step.owner), "."]
        text = owner + [step.name] + ([] if step.is_property else [group("(", items, ")")])
        if owner and step.name in OPERATORS and len(items) <= 1:
            prefix, opening, closing = OPERATORS[step.name]
            text = [prefix, owner[0], group(opening, items, closing)]
        expressions[step] = text
        if step.chains:
            expressions[step.owner] = text
        elif is_statement(step):
            statements += text + ["; "]
        # An object that is used more than once needs a name.
        if any(later.owner is step and is_statement(later) for later in call.steps):
            name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", step.name).lower()
            statements += [name + " = "] + text + ["; "]
            expressions[step] = [name]
    return statements + expressions[call.steps[-1]]
