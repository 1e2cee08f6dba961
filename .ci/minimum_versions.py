"""Print the least version that pyproject.toml allows of all that a user installs, as pip requirements."""

import re
import tomllib
from pathlib import Path

declared = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
extras = declared["project"]["optional-dependencies"]
for requirement in [
    *declared["build-system"]["requires"],
    *declared["project"]["dependencies"],
    *extras["dask"],
]:
    if not re.search("[<>]", requirement):
        raise SystemExit(f"pyproject.toml gives {requirement} no minimum version.")
    print(requirement.replace(">=", "=="))
