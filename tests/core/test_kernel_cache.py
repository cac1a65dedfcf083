import os
import subprocess
import sys

import pytest

CALLEE = """
from soccer_zoo.core.compiling import kernel
BONUS = {bonus}

@kernel
def callee(x):
    return x * {factor}
"""
CALLER = """
from callee import BONUS, callee
from soccer_zoo.core.compiling import kernel

def around(inner):
    @kernel
    def caller(x):
        return inner(x) + BONUS
    return caller

print(around(callee)(int(__import__("sys").argv[1]) if len(__import__("sys").argv) > 1 else 1.0))
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(factor=2, bonus=0))
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def start(project, *arguments, **environment):
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1", **environment}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, "caller.py", *arguments], cwd=project, env=environment, text=True, **pipes
    )


def run(project, **environment):
    out, err = start(project, **environment).communicate()
    return out.strip(), "compiling" in err


def test_a_closure_is_cached_until_its_callee_or_a_constant_changes(project):
    assert run(project) == ("2.0", True)
    assert run(project) == ("2.0", False)
    (project / "callee.py").write_text(CALLEE.format(factor=3, bonus=10))
    assert run(project) == ("13.0", True)


def test_processes_that_compile_at_once_keep_their_signatures_apart(project):
    for compiles in (True, False):
        processes = [start(project, *arguments) for arguments in ([], ["4"], [])]
        answers = [process.communicate() for process in processes]
        assert [out.strip() for out, _ in answers] == ["2.0", "8", "2.0"]
        assert any("compiling" in err for _, err in answers) == compiles


def test_an_install_that_cannot_be_written_caches_elsewhere_or_not_at_all(project):
    # A file in the folder's place stops even root from writing there.
    (project / "__pycache__").touch()
    elsewhere = {"XDG_CACHE_HOME": str(project / "cache")}
    assert [run(project, **elsewhere) for _ in range(2)] == [("2.0", True), ("2.0", False)]
    assert run(project, XDG_CACHE_HOME=str(project / "__pycache__")) == ("2.0", True)
