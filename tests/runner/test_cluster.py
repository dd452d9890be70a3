"""A real Dask scheduler and workers on the loopback interface, started as users start them."""

import json
import os
import socket
import subprocess
import sys

import pytest

from metafs_cli.core.errors import InputError
from tests.workbench import outputs_of, run, wait_for

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path_factory):
    """The scheduler's address, and a function that adds a worker."""
    elsewhere = tmp_path_factory.mktemp("cluster")
    processes = []

    def dask(*arguments, **environment):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
                cwd=elsewhere,
                env=os.environ | environment,
                stderr=subprocess.DEVNULL,
            )
        )

    card = elsewhere / "scheduler.json"
    try:
        dask("scheduler", "--port", "0", "--scheduler-file", card)
        wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]

        def add_worker(name, **environment):
            dask("worker", address, "--no-nanny", "--nthreads", "2", "--name", name, **environment)

        yield address, add_worker
    finally:
        for process in processes:
            process.kill()
            process.wait()


def await_workers(address, number):
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(number, timeout=120)


def test_two_workers_equal_a_serial_run_even_if_one_is_killed(faulty, cluster):
    (config, cues, expected), (address, add_worker) = faulty, cluster
    add_worker("a")
    add_worker("b")
    await_workers(address, 2)
    (cues / "crash").touch()
    assert outputs_of(run(config, scheduler=address)) == expected
    assert (cues / "done-crash").exists()


def test_a_worker_with_another_version_is_refused_by_name(faulty, cluster, tmp_path):
    (config, _, _), (address, add_worker) = faulty, cluster
    package = tmp_path / "site" / "metafs_cli-9.9.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: metafs-cli\nVersion: 9.9\n")
    add_worker("stale", PYTHONPATH=str(package.parent))
    await_workers(address, 1)
    with pytest.raises(InputError, match=r"worker 'stale' at .* has metafs .*9\.9"):
        run(config, scheduler=address)
    assert not (tmp_path / "out" / "manifest.json").exists()


@pytest.mark.parametrize("address", ["foo://127.0.0.1:1", "127.0.0.1", "127.0.0.1:port"])
def test_a_malformed_address_is_reported(faulty, address):
    with pytest.raises(InputError, match="no Dask scheduler answers at"):
        run(faulty[0], scheduler=address)


def test_an_unreachable_scheduler_is_reported(faulty):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers at"):
            run(faulty[0], scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
