"""Wraps the project's functions and methods, and notes each call that a test makes to one."""

import enum
import functools
import inspect
import sys
import types

from .calls import Call, Opaque, Step, map_data
from .guard import effects
from .shape import brief
from .version import source_files

MAX_STEPS = 20000
MAX_STEPS_PER_FUNCTION = 300
MAX_INNER_CALLS = 40
# How many of the earlier calls on an object are replayed to rebuild it.
MAX_HISTORY = 24
# Python itself calls these, at moments that say nothing about the tests.
UNWATCHED = {
    "__%s__" % name
    for name in "new del hash getattr getattribute setattr delattr get set set_name init_subclass class_getitem "
    "reduce reduce_ex getstate setstate getnewargs post_init dir".split()
}


class Recorder:
    def __init__(self):
        self.is_on = False
        self.depth = 0
        # In the order in which they began.
        self.order = {}
        # The steps during which a changed function ran.
        self.reaching = {}
        self.history = {}
        self.counts = {}
        # The step that made each object, by its id. The object is kept so that the id stays its own.
        self.makers = {}

    def watch_module(self, module):
        for name, value in list(vars(module).items()):
            if type(value) is types.FunctionType and value.__module__ == module.__name__:
                setattr(module, name, self.wrap(value, lambda args, name=name: (module.__name__, name, args)))
            elif isinstance(value, type) and value.__module__ == module.__name__:
                self.watch_class(value)

    def watch_class(self, cls):
        for name, member in list(vars(cls).items()):
            if name in UNWATCHED or hasattr(member, "pawl_watched"):
                continue
            on_object = lambda args, name=name: (self.freeze(args[0]), name, args[1:])
            if name == "__init__" and type(member) is types.FunctionType:
                watched = self.wrap(member, lambda args: (*class_name(type(args[0])), args[1:]), is_constructor=True)
            elif type(member) is types.FunctionType:
                watched = self.wrap(member, on_object)
            elif type(member) is classmethod:
                watched = classmethod(self.wrap(member.__func__, on_object))
            elif type(member) is staticmethod:
                watched = staticmethod(self.wrap(member.__func__, lambda args, name=name: (self.freeze(cls), name, args)))
            elif type(member) is property and member.fget:
                watched = member.getter(self.wrap(member.fget, on_object, is_property=True))
            else:
                continue
            try:
                setattr(cls, name, watched)
            except (AttributeError, TypeError):
                pass

    def wrap(self, function, split, is_constructor=False, is_property=False):
        """`split` turns the positional arguments into the step's owner, name and own arguments."""

        @functools.wraps(function)
        def watched(*args, **kwargs):
            if self.depth > 0 or not self.is_on or sys._getframe(1).f_code.co_filename in source_files:
                return function(*args, **kwargs)
            self.depth += 1
            runs = effects.runs
            step = None
            try:
                step = self.begin(lambda: split(args), kwargs, is_property)
                result = function(*args, **kwargs)
                if step:
                    self.finish(step, args[0] if is_constructor else result, args)
                return result
            finally:
                self.depth -= 1
                if step and effects.runs > runs:
                    self.reaching[step] = True

        watched.pawl_watched = True
        return watched

    def begin(self, split, kwargs, is_property=False):
        """The step for a call, unless there are too many or its arguments cannot be kept."""
        try:
            owner, name, args = split()
            self.counts[name] = self.counts.get(name, 0) + 1
            if len(self.order) >= MAX_STEPS or self.counts[name] > MAX_STEPS_PER_FUNCTION:
                return None
            step = Step(owner, name, self.freeze(args), self.freeze(kwargs), is_property)
        except Exception:
            return None
        self.order[step] = len(self.order)
        return step

    def finish(self, step, result, args):
        if isinstance(step.owner, Step):
            self.history.setdefault(step.owner, []).append(step)
            step.chains = result is args[0]
        module = sys.modules.get(type(result).__module__)
        if getattr(module, "__file__", None) in source_files and not isinstance(result, enum.Enum):
            self.makers.setdefault(id(result), (step, result))

    def note_inner(self, frame):
        """Notes a call that the project made to one of its own public functions."""
        key = frame.f_code
        self.counts[key] = self.counts.get(key, 0) + 1
        if not self.is_on or self.counts[key] > MAX_INNER_CALLS:
            return
        self.depth += 1
        try:
            names, more, more_named, values = inspect.getargvalues(frame)
            args = [values[name] for name in names[: key.co_argcount]] + list(values.get(more, ()))
            kwargs = dict({name: values[name] for name in names[key.co_argcount :]}, **values.get(more_named, {}))
            step = self.begin(lambda: (frame.f_globals["__name__"], key.co_name, args), kwargs)
        finally:
            self.depth -= 1
        if step:
            self.reaching[step] = True

    def freeze(self, data):
        def stand_in(value):
            return self.makers[id(value)][0] if id(value) in self.makers else Opaque(value, brief(value))

        return map_data(data, stand_in)

    def call_for(self, last, origin):
        """`last`, after the steps that made its objects and the earlier calls on those."""
        needed = [last]
        for step in needed:
            for maker in step.dependencies():
                history = [one for one in self.history.get(maker, ()) if self.order[one] < self.order[last]]
                more = [maker] + (history[-MAX_HISTORY:] if len(needed) < 2 * MAX_HISTORY else [])
                needed.extend(one for one in more if one not in needed)
        return Call(sorted(needed, key=self.order.get), origin)


def class_name(cls):
    if getattr(sys.modules[cls.__module__], cls.__name__) is not cls:
        raise LookupError("a local class cannot be found again")
    return cls.__module__, cls.__name__
