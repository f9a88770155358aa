"""Runs the tests that are likeliest to reach the change, for the calls that they make. Their results are ignored."""

import dis
import inspect
import os
import re
import sys
import unittest

from .guard import TooSlow, clock, effects, limited

TEST_SECONDS = 1.5


def run_tests(request, version, report):
    files = [os.path.abspath(file) for file in request["tests"]]
    runner = Runner(request, report)
    try:
        import pytest
    except ImportError:
        return runner.run_unittest(files, version)

    class Plugin:
        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(self, items):
            items[:] = runner.likeliest_first(items, lambda item: getattr(item, "function", None))
            self.path = list(sys.path)

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtestloop(self, session):
            for item, following in zip(session.items, session.items[1:] + [None]):
                runner.run(item, item.name, lambda: item.ihook.pytest_runtest_protocol(item=item, nextitem=following))
            return True

    plugin = Plugin()
    options = ["-o", "addopts=", "-o", "filterwarnings=", "-p", "no:cacheprovider", "-p", "no:terminal", "--assert=plain"]
    if files:
        pytest.main(files + options, plugins=[plugin])
    # pytest takes its `pythonpath` setting back when it ends.
    sys.path[:] = getattr(plugin, "path", sys.path)


class Runner:
    def __init__(self, request, report):
        self.report = report
        self.milliseconds = request["milliseconds"]
        self.started = None
        self.unreached = {number for number, one in enumerate(request["functions"]) if one["changed"]}
        self.ranks = {}
        self.names = re.compile("|".join(re.escape(one["name"]) for one in request["functions"]) or "$^")
        self.changed_lines = request["testLines"]

    def likeliest_first(self, tests, function_of):
        """The tests that the change wrote, then those that name a changed function, then the rest."""

        def rank(test):
            code = getattr(inspect.unwrap(function_of(test)), "__code__", None)
            if not code:
                return 2
            lines = {line for _, line in dis.findlinestarts(code)}
            if lines.intersection(self.changed_lines.get(os.path.relpath(code.co_filename), ())):
                return 0
            return 1 if self.names.search(" ".join(code.co_names)) else 2

        self.ranks = {id(test): rank(test) for test in tests}
        return sorted(tests, key=lambda test: self.ranks[id(test)])

    def run(self, test, name, job):
        self.started = self.started or clock()
        rank = self.ranks.get(id(test), 2)
        share = 1 if rank < 2 or self.unreached else 0.2
        if clock() - self.started > share * self.milliseconds:
            return
        effects.reset()
        try:
            with limited(TEST_SECONDS):
                job()
        except (TooSlow, Exception):
            pass
        self.unreached -= effects.reached
        if effects.reached:
            self.report(type="test", name=name, isEdited=rank == 0, reached=sorted(effects.reached))

    def run_unittest(self, files, version):
        tests = []
        for file in files:
            try:
                groups = unittest.defaultTestLoader.loadTestsFromModule(version.import_file(file))
            except Exception:
                continue
            tests += [test for group in groups for test in group]
        for test in self.likeliest_first(tests, lambda test: getattr(test, test._testMethodName, None)):
            self.run(test, test._testMethodName, lambda: unittest.TestSuite([test]).run(unittest.TestResult()))
