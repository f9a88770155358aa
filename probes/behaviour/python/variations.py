"""Small changes to a call's arguments. Each changes one value and keeps its type, unless it is marked as an edge."""

import math
import re

from .calls import Record

# Only the first items of a collection are varied.
MAX_ITEMS = 6
MAX_DEPTH = 4


def vary_arguments(arguments, constants):
    """Yields ((args, kwargs), edge)."""
    args, kwargs = arguments
    for index, arg in enumerate(args):
        for value, edge in [*vary(arg, constants, 0), (None, "missing")]:
            yield (args[:index] + [value] + args[index + 1 :], kwargs), edge
    for name, arg in kwargs.items():
        for value, edge in [*vary(arg, constants, 0), (None, "missing")]:
            yield (args, {**kwargs, name: value}), edge


def vary(value, constants, depth):
    kind = type(value)
    if kind is bool:
        yield not value, None
    elif kind in (int, float) and abs(value) < math.inf:
        yield from ((kind(number), None) for number in numbers(value, constants))
    elif kind is str:
        for text in strings(value, constants):
            yield text, "blank" if has_blank(text) and not has_blank(value) else None
    elif kind is bytes:
        yield from ((text.encode("latin-1", "replace"), edge) for text, edge in vary(value.decode("latin-1"), constants, depth))
    elif kind is range and value.step == 1:
        yield from ((range(value.start, value.start + length), None) for length in (0, 1, 2, 3, 7))
    elif depth >= MAX_DEPTH:
        return
    elif kind in (list, tuple) and value:
        # A tuple, or a list inside a list, is usually a record whose length is fixed.
        is_record = kind is tuple or depth > 0 or len({type(item) for item in value}) > 1
        for items in (value[:0], value[:1], value[1:], value[:-1], value[::-1], value + value[:1], value + value):
            yield items, "missing" if is_record else None
        for index, item in enumerate(value[:MAX_ITEMS]):
            for varied, edge in vary(item, constants, depth + 1):
                yield value[:index] + kind([varied]) + value[index + 1 :], edge
    elif kind is dict:
        for key, item in list(value.items())[: 2 * MAX_ITEMS]:
            yield from (({**value, key: varied}, edge) for varied, edge in vary(item, constants, depth + 1))
            yield {other: value[other] for other in value if other != key}, "missing"
    elif kind is Record:
        yield from ((Record(**fields), edge) for fields, edge in vary(vars(value), constants, depth))


def numbers(value, constants):
    bounds = [bound + step for bound in constants if not isinstance(bound, str) for step in (0, -1, 1)]
    near = [0, 1, 2, -1, value + 1, value - 1, value * 2, value // 2, -value, value * 10 + 3]
    # A fraction or a huge count, where the test passes a small whole number, is seldom an input that anyone means.
    limit = max(100000, abs(value) * 11)
    fitting = [number for number in near + bounds if abs(number) <= limit and (type(value) is float or number % 1 == 0)]
    return [number for number in dict.fromkeys(fitting) if number != value]


def strings(value, constants):
    words = [constant for constant in constants if isinstance(constant, str)]
    swapped = []
    for match in list(re.finditer(r"[^\W\d_]+|[0-9]{1,15}", value))[:3]:
        token = match.group()
        if token.isascii() and token.isdigit():
            others = [str(int(number)) for number in numbers(int(token), constants) if number >= 0][:8]
        else:
            others = [token[:-1] + next_letter(token[-1]), next_letter(token[0]) + token[1:]]
            others += [word for word in words if word.isalpha()][:6]
        swapped += [value[: match.start()] + other + value[match.end() :] for other in others]
    half = (len(value) + 1) // 2
    cut = [value[:1], value[:half], value[half:], value[1:], value[:-1]]
    edited = [value.upper(), value.lower(), value + value, "", " ", " %s " % value, "abc", value + "é"]
    joined = [text for word in [word for word in words if len(word) <= 3][:6] for text in (value + word, word + value)]
    return [text for text in dict.fromkeys(cut + edited + swapped + words + joined) if text != value]


def next_letter(letter):
    return "c" if letter == "b" else "b" if letter.islower() else "B"


def has_blank(text):
    """Whether splitting the text into words would give an empty one."""
    return re.search(r"^$|^\s|\s$|\s\s", text) is not None
