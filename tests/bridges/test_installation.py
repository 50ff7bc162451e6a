"""Missing and different versions, and the examples."""

import runpy
import subprocess
import sys

import pytest
from support import EXAMPLES

OPEN = "from motrix_workbench.envs import make; make('motrixlab:x')"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def test_the_core_imports_none_of_it():
    done = python(
        "import sys; from motrix_workbench.panels.cli.assembly import open_session\n"
        "from motrix_workbench.description import RunDescription\n"
        "open_session(RunDescription(decider=['policy']), list).tick()\n"
        "print([m for m in sys.modules if m.startswith(('motrix_env', 'motrix_deploy', 'numba'))])"
    )
    assert done.stdout == "[]\n", done.stderr


@pytest.mark.parametrize(
    ("package", "code", "extra"),
    [
        ("motrix_env_core", OPEN, "motrixlab"),
        ("motrix_deploy", "import motrix_workbench.deciders.deploy", "deploy"),
    ],
)
def test_a_missing_extra_is_answered_with_its_install_command(package, code, extra):
    done = python(f"import sys; sys.modules[{package!r}] = None\n{code}")
    assert f"--extra {extra}" in done.stderr.splitlines()[-1]


def test_another_api_is_refused_and_spoils_nothing_in_motrixlab(lab):
    """Its torch API has `EnvObs` in place of `NpObs`."""
    done = python(
        "from motrix_env_core import registry; from motrix_env_core.array import env\n"
        f"del env.NpObs; print(registry.list_registered_envs())\n{OPEN}"
    )
    assert done.stdout == "{}\n"
    assert "another API" in done.stderr.splitlines()[-1] and "no NpObs" in done.stderr


@pytest.mark.parametrize(
    ("example", "extra", "output"),
    [
        ("motrixlab_direct", "lab", "At the goal: True"),
        ("motrixlab_manager", "lab", "rose 0.100 m"),
        ("motrixlab_task", "lab", "16 of 16"),
        ("deployment", "deploy", "Success: True"),
    ],
)
def test_the_example_runs(request, monkeypatch, capsys, example, extra, output):
    if registry := request.getfixturevalue(extra):
        names = registry.list_registered_envs()
        kept = {k: registry._envs[k] for k in names if k not in ("delta-reach", "osc-arm")}
        monkeypatch.setattr(registry, "_envs", kept)  # an example registers its env again
    runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name="__main__")
    assert output in capsys.readouterr().out
