"""The pytest plugin that reports each test."""

import os
import re

import pytest
from pawl_record import Report, failure, refused_address

# Whatever the project's settings say: run everything, remember nothing, and write no snapshot.
OPTIONS = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "lf": False,
    "stepwise": False,
    "stepwise_skip": False,
    "usepdb": False,
    "looponfail": False,
    "testmon": False,
    "update_snapshots": False,
    "snapshot_update": False,
}

os.environ["PYTEST_PLUGINS"] = ",".join(p for p in os.environ.get("PYTEST_PLUGINS", "").split(",") if p != __name__)
if not os.environ["PYTEST_PLUGINS"]:
    del os.environ["PYTEST_PLUGINS"]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config):
    if "PAWL_PROBES" not in os.environ:
        yield
        return
    reporter = Reporter(str(getattr(early_config, "rootpath", None) or early_config.rootdir))
    early_config.pluginmanager.register(reporter)
    whole = dict(key="conftest", name="conftest.py", file=reporter.report.cwd, unloaded=True)
    reporter.report.record(status="running", **whole)
    outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        reporter.report.record(status="fail", **whole, **failure(error.__cause__ or error))
    else:
        reporter.report.record(status="void", **whole)


class Reporter:
    def __init__(self, root):
        self.root = root
        self.report = Report()
        self.statuses = {}

    def record(self, nodeid, **line):
        file, _, name = nodeid.partition("::")
        self.report.record(**dict(dict(key=nodeid, file=self.path(file), name=name), **line))

    def path(self, nodeid):
        return os.path.normpath(os.path.join(self.root, nodeid.partition("::")[0]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config):
        vars(config.option).update(OPTIONS)
        if config.option.tbstyle in ("no", "line", "native"):
            config.option.tbstyle = "short"

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.report.wants(self.path(item.nodeid))]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector):
        self.record(collector.nodeid, status="running", unloaded=True)
        outcome = yield
        if not outcome.excinfo:
            self.record(collector.nodeid, status="void")

    def pytest_collectreport(self, report):
        if report.failed:
            self.record(report.nodeid, key="collect " + report.nodeid, status="fail", unloaded=True, **explain(report))

    def pytest_runtest_logstart(self, nodeid):
        self.statuses.pop(nodeid, None)
        self.record(nodeid, status="running")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call):
        outcome = yield
        if call.excinfo and not outcome.excinfo:
            outcome.get_result().pawl_address = refused_address(call.excinfo.value)

    def pytest_runtest_logreport(self, report):
        # Set-up, each subtest, the call and tear-down all report, and the first failure counts.
        if self.statuses.get(report.nodeid) == "fail":
            return
        is_subtest = hasattr(report, "context")
        if report.failed:
            self.statuses[report.nodeid] = "fail"
            self.record(report.nodeid, status="fail", **explain(report))
        elif report.when == "teardown":
            self.record(report.nodeid, status=self.statuses.get(report.nodeid, "running"))
        elif not is_subtest and (report.skipped or hasattr(report, "wasxfail")):
            self.statuses[report.nodeid] = "skip"
        elif not is_subtest and report.passed and report.when == "call":
            self.statuses[report.nodeid] = "pass"


def explain(report):
    lines = report.longreprtext.splitlines()
    marked = [line[1:] for line in lines if re.match(r"E( |$)", line) and "Use -v to get" not in line]
    source = [line[1:].strip() for line in lines if line.startswith("> ")][:1]
    places = [line for line in lines if re.match(r'\S.{0,500}:\d+:( |$)|E +File "', line)]
    own = [line for line in reversed(places) if "site-packages" not in line]
    message = "\n".join(source + [line[3:] for line in marked] or lines) + getattr(report, "pawl_address", "")
    return {"message": message, "stack": "\n".join(own)}
