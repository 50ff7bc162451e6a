"""The package as users get it: built, and installed away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import ROOT

from motrix_workbench.bridges import lerobot
from motrix_workbench.panels.cli import main

UV = os.environ.get("UV") or shutil.which("uv")
pytestmark = pytest.mark.skipif(not (UV and (ROOT / ".git").exists()), reason="needs uv and git")


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def plays(source, folder):
    run(UV, "venv", "-q", "--python", sys.executable, "venv", cwd=folder)
    run(UV, "pip", "install", "-q", "--python", "venv", source, cwd=folder)
    return run(next(folder.glob("venv/*/motrix-workbench*")), "play", cwd=folder)


def test_wheel(tmp_path):
    run("git", "clone", "-q", ROOT, tmp_path / "clone")
    run(UV, "build", "-q", "--wheel", "-o", tmp_path, cwd=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone" / "workbench")
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {
        "motrix_workbench"
    }
    folders = ("assets", "controllers", "deciders", "panels", "workbench")
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", *folders, cwd=ROOT).split()
    assert {"motrix_workbench/" + path.removeprefix("workbench/") for path in tracked} <= set(names)
    assert "100% success" in plays(wheel, tmp_path)
    assert "torch" not in run(UV, "pip", "freeze", "--python", "venv", cwd=tmp_path)


def test_git_url(tmp_path):
    assert "100% success" in plays(f"git+{ROOT.as_uri()}", tmp_path)


def test_without_the_lerobot_extra_the_way_to_it_is_named(monkeypatch, capsys):
    monkeypatch.setattr(lerobot, "distributions", lambda name: [])
    assert main(["export", "demos.mcap", "demos", "--format", "lerobot"]) == 2
    assert main(["bench", "--decider", "lerobot:act"]) == 2
    errors = capsys.readouterr().err
    assert errors.count("--extra lerobot") == 2
    assert ("Python 3.12" in errors) == (sys.version_info < (3, 12))
