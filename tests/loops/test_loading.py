"""Keeping and loading the loops' machine code."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from msvsm import loops
from msvsm.errors import ConfigError
from msvsm.loops import loading
from msvsm.loops.matching import find_owners


@pytest.fixture
def folders(tmp_path, monkeypatch):
    folders = [tmp_path / "package", tmp_path / "user"]
    monkeypatch.setattr(loading, "_folders", lambda: folders)
    return folders


@pytest.fixture
def compilations(monkeypatch):
    made = []
    monkeypatch.setattr(loading, "newly_compiled", lambda: made.append(1) or b"code")
    return made


def test_code_is_made_once_and_again_if_its_file_is_damaged(folders, compilations):
    assert loading.machine_code() == loading.machine_code() == b"code" and len(compilations) == 1
    [file] = folders[0].glob("*.bin")
    file.write_bytes(file.read_bytes()[:-1])
    assert loading.machine_code() == loading.machine_code() == b"code" and len(compilations) == 2


def test_another_processor_gets_code_of_its_own(folders, compilations, monkeypatch):
    loading.machine_code()
    monkeypatch.setattr(loading, "_processor", lambda: ("another", ""))
    loading.machine_code()
    assert len(list(folders[0].glob("*.bin"))) == len(compilations) == 2


@pytest.mark.parametrize(("unwritable", "times"), [(1, 1), (2, 2)])
def test_a_folder_that_cannot_be_written_to_is_passed_over(folders, compilations, unwritable, times):
    for folder in folders[:unwritable]:
        folder.touch()
    assert loading.machine_code() == loading.machine_code() == b"code" and len(compilations) == times


def test_a_compiler_that_fails_is_named_with_its_reason(folders, tmp_path, monkeypatch):
    (tmp_path / "numba.py").write_text("raise ImportError('needs an older numpy')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(loading, "newly_compiled", loading.newly_compiled.__wrapped__)
    with pytest.raises(ConfigError, match=r"(?s)numba cannot compile.*needs an older numpy"):
        loading.machine_code()


def test_importing_loads_no_code_and_running_it_loads_no_numba():
    program = """if True:
        import sys, numpy, msvsm.api, msvsm.media.borders
        msvsm.load_config("default")
        assert "llvmlite" not in sys.modules
        msvsm.media.borders.content_box(numpy.zeros((20, 20), "uint8"))
        assert "llvmlite" in sys.modules and "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("wrong", [np.arange(4.0), np.arange(8)[::2], np.zeros((2, 2), int)])
def test_an_array_of_another_kind_is_refused(wrong):
    with pytest.raises(TypeError, match="find_owners needs a contiguous array of int64"):
        find_owners(np.arange(3), wrong, np.empty(4, int))


def test_no_loop_depends_on_a_file_whose_change_would_go_unnoticed():
    files = [
        path for path in Path(loops.__file__).parent.glob("*.py") if path.name not in ("loading.py", "compiler.py")
    ]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    own = {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("msvsm")}
    assert own and all(name.startswith("msvsm.loops.") for name in own)
