"""What the package imports, it declares: another library may stop bringing it along."""

import ast
import re
import sys
import tomllib

from studies import ROOT

DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "pyyaml"}


def imported_packages(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_dependencies_are_exactly_what_is_imported():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    imported = {name for file in (ROOT / "contra_cli").rglob("*.py") for name in imported_packages(file)}
    libraries = imported - sys.stdlib_module_names - {"contra_cli"}
    assert {DISTRIBUTIONS.get(name, name) for name in libraries} == {
        re.match(r"[\w.-]+", requirement)[0] for requirement in requirements
    }
