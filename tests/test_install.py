"""The package does its job outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support import data
from tests.support.data import program

ROOT = Path(__file__).parents[1]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert not done.returncode, done.stderr
    return done.stdout


def wheel(folder):
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def installed(requirement, folder):
    """With the dependencies that we already have. A path in a .pth file does not bring in the editable install."""
    venv.create(folder)
    call(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", requirement)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return packages


def test_the_wheel_runs_a_daemon(tmp_path, start_daemon):
    packages = installed(wheel(tmp_path), tmp_path / "env")
    found = call(tmp_path / "env/bin/python", "-c", "import streamarm; print(streamarm.__file__)", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(packages)
    daemon = start_daemon("--feed", "square", program=[tmp_path / "env/bin/streamarm", "run"])
    daemon.post(baskets := data.shop(300))
    daemon.assert_exact(baskets)
    assert "<title>" in daemon.http.get("/").text


def test_a_git_url_installs_the_package_alone(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no Git checkout")
    program("git")
    packages = installed(f"git+{ROOT.as_uri()}", tmp_path / "env")
    committed = call(program("git"), "ls-tree", "-r", "--name-only", "HEAD", "streamarm", cwd=ROOT).split()
    assert [name for name in committed if not (packages / name).exists()] == []
    assert not (packages / "workers").exists()
    assert "version" in call(tmp_path / "env/bin/streamarm", "--version", cwd=tmp_path)


@pytest.mark.parametrize(
    ("command", "script", "works"),
    [
        ("docker compose", '[ "$1" != compose ] && echo Docker version 28.2.2', False),
        ("docker compose", "echo Docker Compose version v2.29.1", True),
        ("docker-compose", "echo docker-compose version 1.29.2", False),
        ("java", "echo openjdk 11.0.2 2019-01-15", False),
        ("redis-server", "echo Redis server v=6.0.16", False),
        ("chromium", "echo this needs a snap; exit 1", False),
    ],
)
def test_a_tool_that_cannot_do_the_job_counts_as_missing(command, script, works, tmp_path, monkeypatch):
    (tool := tmp_path / command.split()[0]).write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert data.works(command) == works
