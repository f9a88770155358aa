"""Records which lines of the files in cover-python each test runs. src/testing/coverage.ts reads the records."""

import atexit
import os
import sys
import threading
from json import dumps, load
from os import getpid
from os.path import realpath

HERE = os.path.dirname(os.path.abspath(__file__))
# Set in a process that a test started. All that it runs counts for that test's file.
PARENT_TEST_FILE = os.environ.get("PAWL_COVERAGE_FILE")
# Ids 0 to 2 and 5 are reserved for other tools.
TOOL_ID = 4

recorder = None


class Recorder:
    def __init__(self, root, paths):
        self.targets = {os.path.join(root, name): name for name in paths}
        self.by_filename = {}
        self.seen = set()
        # The tests that are running, or None until a runner tells of one.
        self.tests = None
        self.runner_pid = None
        self.report = os.path.join(HERE, "coverage", "python-%d.jsonl" % getpid())
        self.file = open(self.report, "ab", buffering=0)
        self.monitoring = getattr(sys, "monitoring", None)
        if self.monitoring and self.monitoring.get_tool(TOOL_ID) is None:
            self.monitor()
        else:
            self.monitoring = None
            self.trace()

    def target(self, filename):
        if filename not in self.by_filename:
            self.by_filename[filename] = self.targets.get(realpath(filename))
            for file, name in self.targets.items():
                if file.split("/")[-2:] == filename.split("/")[-2:] and not self.by_filename[filename]:
                    self.write(path=name, copy=filename)
        return self.by_filename[filename]

    def monitor(self):
        monitoring, events = self.monitoring, self.monitoring.events

        def on_start(code, _):
            if self.target(code.co_filename):
                monitoring.set_local_events(TOOL_ID, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code, line):
            self.add(code.co_filename, line)
            return monitoring.DISABLE

        monitoring.use_tool_id(TOOL_ID, "pawl")
        monitoring.register_callback(TOOL_ID, events.PY_START, on_start)
        monitoring.register_callback(TOOL_ID, events.LINE, on_line)
        monitoring.set_events(TOOL_ID, events.PY_START)

    def trace(self):
        known = self.by_filename.get

        def on_line(frame, event, _):
            if event == "line":
                self.add(frame.f_code.co_filename, frame.f_lineno)
            return on_line

        def on_call(frame, _event, _argument):
            filename = frame.f_code.co_filename
            if known(filename, True) and self.target(filename):
                return on_line
            return None

        self.tracer = on_call
        threading.settrace(on_call)
        sys.settrace(on_call)

    def add(self, filename, line):
        if (filename, line) not in self.seen:
            self.seen.add((filename, line))
            # Any process but the runner may be killed, or end without running exit handlers.
            if getpid() != self.runner_pid:
                self.save([(filename, line)])

    def save(self, places):
        tests = self.tests
        if tests is None:
            tests = [{"file": PARENT_TEST_FILE or os.path.abspath(sys.argv[0])}]
        for filename in {filename for filename, _ in places}:
            lines = [line for other, line in places if other == filename]
            self.write(path=self.by_filename[filename], lines=lines, tests=tests)

    def flush(self):
        places, self.seen = list(self.seen), set()
        if getpid() == self.runner_pid:
            self.save(places)
        if self.monitoring:
            self.monitoring.restart_events()
        elif self.tracer and sys.gettrace() is not self.tracer:
            self.tracer = None
            self.write(language="python", problem="another tracer, such as coverage.py, is in use before Python 3.12")

    def write(self, **record):
        self.file.write((dumps(record) + "\n").encode())


def start():
    global recorder
    with open(os.path.join(HERE, "cover-python"), encoding="utf-8") as settings:
        recorder = Recorder(**load(settings))
    atexit.register(recorder.flush)


def begin(file, names):
    """From now on these tests of `file` are running. With no names, a file is loading."""
    if not recorder or PARENT_TEST_FILE:
        return
    recorder.flush()
    if recorder.runner_pid is None:
        recorder.runner_pid = getpid()
        recorder.write(language="python")
    recorder.tests = [{"file": file, "name": name} for name in names]
    if names and file:
        os.environ["PAWL_COVERAGE_FILE"] = file
