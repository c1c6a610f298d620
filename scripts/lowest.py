#!/usr/bin/env python3
"""Print the lowest version of each dependency that pyproject.toml allows, as pip's constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["frames"], *extras["registry"]):
    if floor := re.match(r"([\w-]+)(?:\[.*])?>=([\w.]+)", requirement):
        print(f"{floor[1]}=={floor[2]}")
