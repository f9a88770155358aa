"""A call as data that any version of the project can run: the steps that build its objects, and then the call."""

import io
import pickle
import types

SCALARS = (type(None), bool, int, float, complex, str, bytes, range)
COLLECTIONS = (list, tuple, set, frozenset)
MAX_ITEMS = 2000


class Step:
    """Calls `name` on `owner`, which is a module's name, or an earlier step or an Opaque for a method."""

    def __init__(self, owner, name, args, kwargs, is_property=False):
        self.owner, self.name, self.is_property = owner, name, is_property
        self.arguments = (list(args), dict(kwargs))
        # Whether it returned the object that it was called on.
        self.chains = False

    def dependencies(self):
        found = []
        map_data([self.owner, self.arguments], found.append)
        return [value for value in found if isinstance(value, Step)]


class Call:
    def __init__(self, steps, origin, edge=None, varied=None):
        """The last step is observed. `varied` gives arguments to use in place of a step's own."""
        self.steps, self.origin, self.edge, self.varied = steps, origin, edge, varied or {}

    def arguments(self, step):
        return self.varied.get(step, step.arguments)


class Opaque:
    """A value that is not plain data. It is pickled, so that each version rebuilds it from its own classes."""

    def __init__(self, value, text):
        self.text = text
        self.live = []
        buffer = io.BytesIO()
        pickler = pickle.Pickler(buffer)
        pickler.persistent_id = self.keep_live
        pickler.dump(value)
        self.data = buffer.getvalue()

    def keep_live(self, value):
        """What pickle cannot find by name, such as a test's lambda, is used as it is."""
        if isinstance(value, (types.FunctionType, type)) and "<" in value.__qualname__:
            self.live.append(value)
            return len(self.live) - 1
        return None

    def rebuild(self):
        unpickler = pickle.Unpickler(io.BytesIO(self.data))
        unpickler.persistent_load = self.live.__getitem__
        return unpickler.load()


class Record(types.SimpleNamespace):
    """A made-up object with the attributes that a function reads."""


def map_data(value, replace, depth=0):
    """A deep copy of plain data, in which `replace` gives the stand-in for every other value."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if depth > 12 or (kind in COLLECTIONS + (dict,) and len(value) > MAX_ITEMS):
        raise ValueError("too large to record")
    if kind in COLLECTIONS:
        return kind(map_data(item, replace, depth + 1) for item in value)
    if kind is dict:
        return {map_data(key, replace, depth + 1): map_data(item, replace, depth + 1) for key, item in value.items()}
    if kind is Record:
        return Record(**map_data(vars(value), replace, depth + 1))
    return replace(value)
