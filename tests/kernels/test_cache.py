"""A compiled function is reused exactly as long as all that went into it is unchanged."""

import importlib
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from numba.core import event

import metafs_cli
from metafs_cli.kernels.compiling.folder import is_compiling

CALLEE = """
from typing import NamedTuple
from metafs_cli.kernels.compiling.jit import compiled
FACTOR = 2
OFFSET = 100
SHIFT = 1000
class Pair(NamedTuple):
    left: int
    right: int
@compiled
def scale(x):
    return x * FACTOR
"""
CALLER = """
import callee
from callee import OFFSET, scale
from metafs_cli.kernels.compiling.jit import compiled
@compiled
def total(pair):
    return scale(pair.left) + OFFSET + callee.SHIFT
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Install the two files afresh; return the caller's result, and whether it was loaded."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def install_and_call(callee=CALLEE):
        folder = tmp_path / f"install{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        (folder / "callee.py").write_text(callee)
        (folder / "caller.py").write_text(CALLER)
        monkeypatch.syspath_prepend(folder)
        try:
            caller = importlib.import_module("caller")
            return caller.total(caller.callee.Pair(1, 7)), bool(caller.total.stats.cache_hits)
        finally:
            del sys.modules["caller"], sys.modules["callee"]

    return install_and_call


def test_a_change_in_another_file_is_compiled_in(run):
    assert run() == (1102, False)
    assert run("# A comment moves every line.\n" + CALLEE) == (1102, True)
    assert run(CALLEE.replace("x * FACTOR", "x + FACTOR")) == (1103, False)
    assert run(CALLEE.replace("FACTOR = 2", "FACTOR = 5")) == (1105, False)
    assert run(CALLEE.replace("OFFSET = 100", "OFFSET = 200")) == (1202, False)
    assert run(CALLEE.replace("SHIFT = 1000", "SHIFT = 0")) == (102, False)
    swapped = CALLEE.replace("left: int\n    right: int", "right: int\n    left: int")
    assert run(swapped) == (1114, False)
    assert run() == (1102, True)


def test_a_damaged_or_unusable_cache_only_costs_time(run, tmp_path):
    run()
    for entry in tmp_path.glob("cache/*/*"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert run() == (1102, False)
    assert run() == (1102, True)
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("a file is in the way")
    assert run() == (1102, False)


def test_entries_that_are_long_unused_are_deleted(run, tmp_path):
    folder = tmp_path / "cache" / "metafs-kernels"
    folder.mkdir(parents=True)
    for name in ("old.kernel", "recent.kernel", "notes.txt"):
        (folder / name).touch()
    os.utime(folder / "old.kernel", (0, 0))
    os.utime(folder / "notes.txt", (0, 0))
    run()
    assert not (folder / "old.kernel").exists()
    assert (folder / "recent.kernel").exists()
    assert (folder / "notes.txt").exists()


def test_the_package_imports_without_the_compiler():
    command = [
        sys.executable,
        "-c",
        "import metafs_cli.kernels.neighbours.knn, metafs_cli.optimizers.gwo",
    ]
    subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True)


def test_every_kernel_has_the_same_key_in_every_process():
    script = """
import importlib, pkgutil, metafs_cli
from numba.extending import is_jitted
from metafs_cli.kernels.compiling.cache import _kernel_key
for found in pkgutil.walk_packages(metafs_cli.__path__, "metafs_cli."):
    if "@compiled" in open(importlib.util.find_spec(found.name).origin, encoding="utf-8").read():
        for kernel in filter(is_jitted, vars(importlib.import_module(found.name)).values()):
            print(kernel.__name__, _kernel_key(kernel))
"""
    one, other = (
        subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)
    )
    assert one.count("\n") > 100
    assert one.splitlines() == other.splitlines()


def test_only_the_modules_that_the_key_knows_use_numba():
    package = Path(metafs_cli.__file__).parent
    users = [
        path.relative_to(package).as_posix()
        for path in sorted(package.rglob("*.py"))
        if re.search(r"^\s*(from|import) numba", path.read_text("utf-8"), re.MULTILINE)
    ]
    assert users == [f"kernels/compiling/{name}.py" for name in ("cache", "jit", "simd", "structs")]


def test_compiling_shows_only_while_it_lasts(run):
    started, seen = time.time() - 1, []

    class Watcher(event.Listener):
        def on_start(self, _):
            seen.append(is_compiling(started))

        def on_end(self, _):
            pass

    with event.install_listener("numba:compile", Watcher()):
        run()
    assert seen and all(seen)
    assert not is_compiling(started)
