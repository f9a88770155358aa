"""Loads one version of the project. Versions share a process by taking turns in sys.modules."""

import ast
import functools
import importlib
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import spec_from_file_location

ROOT = os.getcwd() + os.sep
# The file names of the project's code that has run, less its tests.
source_files = set()


class Version:
    def __init__(self, texts, test_paths, markers=(), on_load=None):
        """`texts` stand in for the files on disk, by absolute path. None means that the file does not exist."""
        self.texts = texts
        self.test_paths = test_paths
        self.markers = markers
        self.on_load = on_load
        self.modules = {}
        self.names = set()

    def __enter__(self):
        sys.modules.update(self.modules)
        sys.meta_path.insert(0, self)
        return self

    def __exit__(self, *_):
        sys.meta_path.remove(self)
        self.modules = {name: sys.modules.pop(name) for name in self.names if name in sys.modules}

    def find_spec(self, name, path=None, target=None):
        finders = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        file = spec.origin if spec and spec.origin else self.deleted_file(name, path)
        if file and self.texts.get(file, "") is None:
            raise ModuleNotFoundError("No module named %r" % name, name=name)
        if file and self.is_source(file):
            self.names.add(name)
            return spec_from_file_location(name, file, loader=Loader(name, file, self))
        # A package without an __init__.py holds this version's modules as attributes.
        if spec and not file and any(self.is_own(folder) for folder in spec.submodule_search_locations or ()):
            self.names.add(name)
        return spec

    def deleted_file(self, name, path):
        stems = [os.path.abspath(os.path.join(folder, name.rpartition(".")[2])) for folder in path or sys.path]
        files = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
        return next((file for file in files if self.texts.get(file) is not None), None)

    def is_own(self, file):
        return file.startswith(ROOT) and "-packages/" not in file

    def is_source(self, file):
        return self.is_own(file) and file.endswith(".py") and file not in self.test_paths

    def import_file(self, file):
        """Imports a file under the name that the tests know it by, or else that its packages give it."""
        folder, name = os.path.split(file[: -len(".py")])
        while os.path.exists(os.path.join(folder, "__init__.py")):
            folder, package = os.path.split(folder)
            name = package + "." + name
        name = module_names.get(file) or name.replace(".__init__", "")
        if file not in module_names and folder not in sys.path:
            sys.path.append(folder)
        module = importlib.import_module(name)
        if getattr(module, "__file__", None) != file:
            raise ImportError(name + " is another module")
        return module


module_names = {}


class Loader(SourceFileLoader):
    def __init__(self, name, file, version):
        super().__init__(name, file)
        self.version = version

    def get_code(self, name):
        source_files.add(self.path)
        module_names.setdefault(self.path, name)
        markers = tuple(marker[1:] for marker in self.version.markers if marker[0] == self.path)
        return compiled(self.path, self.version.texts.get(self.path), markers)

    def exec_module(self, module):
        super().exec_module(module)
        if self.version.on_load:
            self.version.on_load(module)


@functools.lru_cache(maxsize=None)
def compiled(file, text, markers):
    """Makes each changed function, and those in it, call `__pawl_reached__` first. A marker is its number, first and last line."""
    if text is None:
        with open(file, "rb") as source:
            return compile(source.read(), file, "exec", dont_inherit=True)
    tree = ast.parse(text, file)
    for node in ast.walk(tree):
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        for number, first, last in markers:
            if first <= node.lineno <= last:
                marker = ast.parse("__pawl_reached__(%d)" % number).body[0]
                for part in ast.walk(marker):
                    ast.copy_location(part, node.body[0])
                node.body.insert(int(ast.get_docstring(node) is not None), marker)
    return compile(tree, file, "exec", dont_inherit=True)
