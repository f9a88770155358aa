"""Loaded through PYTHONPATH into every Python process of a test command."""

import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


class ImportWatcher:
    """Finds no module. It only notices a runner being imported."""

    def find_spec(self, name, path=None, target=None):
        if name == "_pytest":
            plugins = [os.environ.get("PYTEST_PLUGINS"), "pawl_pytest"]
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))
        elif name == "unittest.main":
            import pawl_unittest

            pawl_unittest.attach()


def run_hidden_sitecustomize():
    from importlib.machinery import PathFinder

    folders = [os.path.abspath(folder) for folder in sys.path]
    spec = PathFinder.find_spec("sitecustomize", [f for f in folders[folders.index(HERE) :] if f != HERE])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if os.environ.get("PAWL_PROBES") == HERE:
    sys.meta_path.insert(0, ImportWatcher())
if os.path.exists(os.path.join(HERE, "cover-python")):
    import pawl_coverage

    pawl_coverage.start()
run_hidden_sitecustomize()
