"""Makes unittest's runner, which Django also uses, report each test."""

import os
import re
import sys
from unittest import TestSuite, loader, runner

from pawl_record import Report, failure


def attach():
    run = runner.TextTestRunner.run
    find_tests = loader.TestLoader._find_test_path
    reports = []
    running = []

    def run_and_report(self, suite):
        if "PAWL_PROBES" in os.environ:
            reports.append(Report())
        if running or not reports:
            return run(self, suite)
        self.failfast = False
        self.resultclass = reporting(self.resultclass, reports[0])
        narrow(suite, reports[0])
        running.append(self)
        try:
            return run(self, suite)
        finally:
            running.pop()

    def find_and_report(self, path, *args, **kwargs):
        # Importing a test file may hang or exit, before there is any runner.
        if "PAWL_PROBES" in os.environ:
            reports.append(Report())
        if running or not reports:
            return find_tests(self, path, *args, **kwargs)
        reports[0].record(key=path, file=path, unloaded=True, status="running")
        found = find_tests(self, path, *args, **kwargs)
        reports[0].record(key=path, status="void")
        return found

    runner.TextTestRunner.run = run_and_report
    loader.TestLoader._find_test_path = find_and_report


def narrow(suite, report):
    if isinstance(suite, TestSuite):
        suite._tests = [test for test in suite if narrow(test, report)]
        return True
    return report.only is None or report.wants(describe(suite)["file"])


def module_file(name):
    """The file of the longest module with which a dotted name starts, even if it failed to load."""
    if not name:
        return None
    loaded = getattr(sys.modules.get(name), "__file__", None)
    stems = [os.path.join(folder, *name.split(".")) for folder in sys.path]
    found = loaded or next((stem + ".py" for stem in stems if os.path.isfile(stem + ".py")), None)
    return os.path.abspath(found) if found else module_file(name.rpartition(".")[0])


def describe(test):
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        module = test._testMethodName
        file = module_file(module)
        if file and os.path.basename(file) != "__init__.py":
            return {"file": file, "name": "", "unloaded": True}
        # Discovery imports every package, so one that fails to import may hide tests anywhere.
        return {"file": os.getcwd(), "name": "import " + module, "unloaded": True}
    if kind.__name__ == "_ErrorHolder":
        # A fixture of a class or module failed: "setUpClass (module.Class)".
        return {"file": module_file(test.id().partition("(")[2][:-1]), "name": test.id(), "unloaded": True}
    if kind.__module__ == "doctest":
        return {"file": module_file(test.id()), "name": test.id()}
    return {"file": module_file(kind.__module__), "name": test.id().replace(kind.__module__ + ".", "", 1)}


def explain(test, error):
    found = failure(error[1])
    if type(test).__module__ != "unittest.loader":
        return found
    # The loader keeps only the text of an import error.
    lines = found["message"].splitlines()
    frames = [line for line in lines if re.match(r' +File "', line)]
    start = max((at for at, line in enumerate(lines) if line in frames), default=0)
    return {"message": "\n".join(lines[start:]), "stack": "\n".join(reversed(frames))}


def reporting(base, report):
    keys = {}
    failed = set()

    def note(test, status, **more):
        key = keys.setdefault(id(test), (len(keys), test))[0]
        if key not in failed:
            report.record(key=key, status=status, **describe(test), **more)
        if status == "fail":
            failed.add(key)

    class Result(base):
        def startTest(self, test):
            note(test, "running")
            super().startTest(test)

        def addSuccess(self, test):
            note(test, "pass")
            super().addSuccess(test)

        def addError(self, test, error):
            note(test, "fail", **explain(test, error))
            super().addError(test, error)

        def addFailure(self, test, error):
            note(test, "fail", **explain(test, error))
            super().addFailure(test, error)

        def addSubTest(self, test, subtest, error):
            if error:
                found = failure(error[1])
                note(test, "fail", message=subtest._subDescription() + "\n" + found["message"], stack=found["stack"])
            super().addSubTest(test, subtest, error)

        def addSkip(self, test, reason):
            note(getattr(test, "test_case", test), "skip")
            super().addSkip(test, reason)

        def addExpectedFailure(self, test, error):
            note(test, "skip")
            super().addExpectedFailure(test, error)

        def addUnexpectedSuccess(self, test):
            note(test, "fail", message="It passed, but is marked as an expected failure.")
            super().addUnexpectedSuccess(test)

    return Result
