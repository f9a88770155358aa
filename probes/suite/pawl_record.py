"""Writes results at once, one JSON line each, so that they survive a crash or a loop that never ends."""

import os
import sys
import time
import traceback
from json import dumps, load

HERE = os.path.dirname(os.path.abspath(__file__))
KEPT = 2000


class Report:
    def __init__(self):
        # Keeps the probes out of any runner that the tests themselves start.
        os.environ.pop("PAWL_PROBES", None)
        name = "%d-%d.jsonl" % (time.time() * 1000, os.getpid())
        self.file = open(os.path.join(HERE, "reports", name), "ab", buffering=0)
        self.cwd = os.getcwd()
        self.only = None
        if os.path.exists(os.path.join(HERE, "only.json")):
            with open(os.path.join(HERE, "only.json"), encoding="utf-8") as listing:
                self.only = set(load(listing))

    def record(self, **line):
        """A line replaces the earlier one with its key."""
        if line["status"] == "running" and "pawl_coverage" in sys.modules:
            sys.modules["pawl_coverage"].begin(line.get("file"), [] if line.get("unloaded") else [line["name"]])
        bounded = {field: truncate(value) for field, value in line.items()}
        self.file.write((dumps(dict(bounded, cwd=self.cwd)) + "\n").encode())

    def wants(self, file):
        return self.only is None or file in self.only


def truncate(text):
    if isinstance(text, str) and len(text) > 2 * KEPT:
        return text[:KEPT] + "\n…\n" + text[-KEPT:]
    return text


def refused_address(error):
    """Python leaves the address out of a refused connection's message, so look for it in the frames' variables."""
    for _ in range(10):
        if isinstance(error, ConnectionRefusedError):
            for frame, _line in reversed(list(traceback.walk_tb(error.__traceback__))):
                for value in list(frame.f_locals.values()):
                    if type(value) is tuple and [type(part) for part in value[:2]] == [str, int]:
                        return "\nConnection refused by %s:%d" % value[:2]
        error = error and (error.__cause__ or error.__context__)
    return ""


def failure(error):
    """The message of an exception, and its frames from the innermost out."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        frames.append((error.filename, error.lineno))
    lines = dict.fromkeys('File "%s", line %s' % frame for frame in reversed(frames))
    return {
        "message": "".join(traceback.format_exception_only(type(error), error)) + refused_address(error),
        "stack": "\n".join(line for line in lines if "site-packages" not in line and "<frozen" not in line),
    }
