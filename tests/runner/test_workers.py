"""Real processes: the same results from any number of workers, whatever befalls them."""

import signal
import subprocess
import weakref
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from metafs_cli.core.errors import InputError
from metafs_cli.data.arrays import from_arrays
from metafs_cli.experiment.load import load_experiment
from metafs_cli.runner import local, resources
from metafs_cli.runner.executor import _Waiting
from metafs_cli.runner.session import Observer, run_trials
from tests.support import simulate
from tests.workbench import METAFS, metafs, outputs_of, run, trials_in, wait_for, write_experiment


def start(config, out):
    command = [*METAFS, "run", config, "--out", out, "--workers", "2"]
    return psutil.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_two_workers_equal_one_even_if_one_crashes(faulty):
    config, cues, expected = faulty
    (cues / "crash").touch()
    assert outputs_of(run(config, workers=2)) == expected
    assert (cues / "done-crash").exists()


def test_failing_trials_are_reported_and_the_others_go_on(faulty, tmp_path):
    config, cues, expected = faulty
    (cues / "raise").touch()
    lethal = ["--set", "optimizers.1=faulty.py:Lethal", "--set", "runs=1"]
    done = metafs("run", config, "--out", tmp_path / "out", "--workers", 2, *lethal)
    assert done.returncode == 1
    assert "Faulty on data, run 1: ArithmeticError: on cue (faulty.py, line" in done.stderr
    assert "Lethal on data, run 1: its worker died twice" in done.stderr
    assert "Traceback" not in done.stderr
    assert [trial["optimizer"] for trial in trials_in(tmp_path / "out")] == ["pso"]
    assert outputs_of(run(config)) == expected


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_coordinator_loses_nothing_and_leaves_no_worker(faulty, tmp_path, how, status):
    config, cues, expected = faulty
    (cues / "hang").touch()
    out = tmp_path / "out"
    coordinator = start(config, out)
    wait_for(lambda: len(list(out.glob("trials/*.json"))) == 14)
    workers = coordinator.children()
    coordinator.send_signal(how)
    # The workers hold standard error too, so it closes when the last of them has gone.
    _, errors = coordinator.communicate(timeout=30)
    assert (coordinator.returncode, len(workers)) == (status, 2)
    assert "Traceback" not in errors
    assert len(trials_in(out)) == 14
    assert outputs_of(run(config)) == expected


def test_kills_at_random_moments_change_no_result(tmp_path):
    config = write_experiment(tmp_path, runs=150, iterations=30)
    out, kept = tmp_path / "out", {}
    for more in np.random.default_rng(0).integers(1, 60, 3):
        coordinator = start(config, out)
        goal = len(kept) + more
        wait_for(lambda goal=goal: len(list(out.glob("trials/*.json"))) >= goal)
        coordinator.kill()
        coordinator.communicate(timeout=30)
        now = {file: file.read_bytes() for file in out.glob("trials/*.json")}
        assert kept.items() <= now.items()
        kept = now
    assert outputs_of(run(config)) == outputs_of(run(config, out=tmp_path / "unbroken"))
    assert all(file.read_bytes() == content for file, content in kept.items())
    assert not list(out.glob("**/*.partial"))


def test_the_default_number_of_workers_fits_the_cores_and_the_memory(monkeypatch):
    values, outcome = simulate()
    dataset = from_arrays("data", values.T, outcome)
    needed = resources.trial_memory(dataset, 20)
    monkeypatch.setattr(resources, "cpu_count", lambda: 8)
    for trials_that_fit, workers in [(100, 8), (3.5, 3), (1, 1)]:
        monkeypatch.setattr(
            resources, "available_memory", lambda n=trials_that_fit: int(n * needed)
        )
        assert resources.choose_workers(None, [dataset], 20) == workers
    with pytest.raises(InputError, match=r"needs about .* GB of memory"):
        resources.choose_workers(None, [dataset], 21)


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_a_containers_memory_limit_counts(tmp_path, monkeypatch, membership, file):
    (tmp_path / "own").write_text(f"3:cpu:/\n{membership}\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("1000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "own")
    assert resources.available_memory() < 1_000_000


def test_the_coordinator_reads_large_values_from_the_workers_file(tmp_path, monkeypatch):
    config = write_experiment(tmp_path, runs=3)
    expected = outputs_of(run(config, out=tmp_path / "alone"))
    monkeypatch.setattr(local, "_LARGE", 0)
    experiment = load_experiment(config)
    [dataset] = experiment.datasets.values()
    values, private = dataset.values.copy(), weakref.ref(dataset.values)
    assert not run_trials(experiment, tmp_path / "out", Observer(), workers=2)
    assert private() is None
    assert np.array_equal(dataset.values, values)
    assert outputs_of(tmp_path / "out") == expected


def test_a_worker_keeps_to_one_run_until_no_other_run_is_left():
    jobs = [SimpleNamespace(entry=SimpleNamespace(dataset="data", run=n // 3)) for n in range(9)]
    waiting = _Waiting(jobs)
    first, second = waiting.for_one_worker(), waiting.for_one_worker()
    started = [next(worker) for worker in [first, second] * 4 + [first]]
    assert [job.entry.run for job in started] == [0, 1, 0, 1, 0, 1, 2, 2, 2]
    assert {*map(id, started)} == {*map(id, jobs)}
    assert not waiting and not [*first, *second]
