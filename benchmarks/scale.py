"""The command itself, from the shell: start-up, workers, memory, growth, resuming and kills."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from common import LUNG, SURVIVAL, print_table

# isort: split
import numpy as np
import pandas as pd
import psutil
import yaml
from simulated import simulated_entry

METAFS = [str(Path(sys.executable).with_name("metafs"))]
LARGE = [
    ("classification", 2_000, 60_000),
    ("survival", 2_000, 60_000),
    ("classification", 100, 850_000),
]
MARK = """
import time
from metafs_cli import Optimizer

class Mark(Optimizer):
    def search(self, context):
        print(f"began at {time.time()} ", flush=True)
        yield [0]
"""


def configure(folder, **keys):
    """The command that runs a new experiment with these keys, and its folder."""
    config, out = folder / "experiment.yaml", folder / "out"
    config.write_text(yaml.safe_dump(keys))
    shutil.rmtree(out, ignore_errors=True)
    return [*METAFS, "run", config, "--out", out, "--quiet"], out


def launch(command):
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def watch(command):
    """Seconds, and the peak resident GB of the coordinator and of its largest worker (Linux)."""
    start, process, peaks = time.perf_counter(), launch(command), {}
    while process.poll() is None:
        with suppress(psutil.Error, OSError, IndexError):
            for member in (process, *process.children()):
                status = Path(f"/proc/{member.pid}/status").read_text()
                peaks[member.pid] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
        time.sleep(0.05)
    assert process.returncode == 0, command
    return time.perf_counter() - start, peaks.pop(process.pid), max(peaks.values(), default=0)


def until_trials(command, out, wanted):
    """Start the command, and return it as soon as the folder holds that many trials."""
    process = launch(command)
    while process.poll() is None and len(list(out.glob("trials/*.json"))) < wanted:
        time.sleep(0.005)
    return process


def startup(folder, peers):
    def first_trial():
        (folder / "mark.py").write_text(MARK)
        command, _ = configure(folder, datasets=LUNG, optimizers=["mark.py:Mark"], runs=1)
        start = time.time()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        return min(map(float, re.findall(r"began at ([\d.]+)", printed))) - start

    (folder / "done").mkdir()
    command, out = configure(folder / "done", datasets=LUNG, optimizers=["all"], runs=5)
    seconds(command)
    rows = [
        ("`run` on the five lung sets, until the first search begins", first_trial),
        ("`run` on them with nothing left to do", lambda: seconds(command)),
    ]
    for words in ["--help", "run --help", "select --help", "optimizers", "datasets list"]:
        rows.append((f"`{words}`", lambda words=words: seconds([*METAFS, *words.split()])))
    inspect = [*METAFS, "datasets", "inspect", "lung_harvard1"]
    rows.append(("`datasets inspect lung_harvard1`", lambda: seconds(inspect)))
    for name in ["compare", "stats", "report"]:
        rows.append((f"`{name}` on 25 trials", lambda name=name: seconds([*METAFS, name, out])))
    for peer in ["niapy.algorithms.basic", "mealpy"]:
        imports = [peers, "-c", f"import {peer}, sklearn.neighbors, pandas"]
        rows.append((f"`{imports[-1]}`", lambda imports=imports: seconds(imports)))
    print_table(
        "Start-up (median of 5)",
        ["Command", "Seconds"],
        ((name, f"{np.median([timed() for _ in range(5)]):.2f}") for name, timed in rows),
    )


def workers(folder):
    keys = {"datasets": ["lung_harvard1"], "optimizers": ["maoa", "aoa", "pso", "gwo"], "runs": 10}
    one, two = (seconds([*configure(folder, **keys)[0], "--workers", count]) for count in "12")
    row = [f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}x"]
    print_table("40 trials on Harvard1", ["One worker, s", "Two workers, s", "Speed-up"], [row])


def memory(folder):
    def row(name, datasets, optimizers, iterations):
        keys = {"datasets": datasets, "optimizers": optimizers, "iterations": iterations}
        command, out = configure(folder, runs=1, **keys)
        _, coordinator, worker = watch([*command, "--workers", "2"])
        times = pd.read_csv(out / "results.csv").groupby("optimizer", sort=False)["seconds"].max()
        trials = ", ".join(f"`{label}` {value:.1f}" for label, value in times.items())
        return name, f"20 x {iterations}", f"{worker:.2f}", f"{coordinator:.2f}", trials

    def rows():
        yield row("Harvard1", ["lung_harvard1"], ["pso", "aoa", "maoa", "sieve"], 100)
        yield row("The survival sets", SURVIVAL, ["pso", "iao", "sieve"], 100)
        for task, samples, genes in LARGE:
            entry = simulated_entry(folder, task, samples, genes)
            yield row(f"{samples:,} x {genes:,}, {task}", [entry], ["sieve", "pso"], 10)

    columns = ["Data", "Budget", "Worker, GB", "Coordinator, GB", "Longest trial, s"]
    print_table("Peak resident memory, shared data included", columns, rows())


def growth(folder):
    def row(genes, runs, population, iterations):
        keys = {"runs": runs, "population": population, "iterations": iterations}
        entry = simulated_entry(folder, "classification", 100, genes)
        command, _ = configure(folder, datasets=[entry], optimizers=["pso", "sieve"], **keys)
        elapsed, peak, _ = watch([*command, "--workers", "1"])
        shape = (f"{genes:,}", f"{2 * runs:,}", f"{population} x {iterations}")
        return *shape, f"{elapsed:.1f}", f"{peak:.2f}", f"{seconds(command):.1f}"

    sizes = [(20_000, 2, 20, 100), (200_000, 2, 20, 100), (2000, 500, 2, 100), (2000, 5000, 2, 100)]
    columns = ["Genes", "Trials", "Budget", "Seconds", "GB", "Resuming when finished, s"]
    print_table("Ten times the genes, or the trials", columns, (row(*size) for size in sizes))


def kills(folder):
    entry = simulated_entry(folder, "classification", 60, 2000)
    command, out = configure(folder, datasets=[entry], optimizers=["pso", "maoa"], runs=800)
    rng, kept, lost, orphans, killed = np.random.default_rng(0), {}, 0, 0, 0
    for _ in range(50):
        if rng.random() < 0.3:  # While it starts, or else among its trials.
            process = launch(command)
            time.sleep(rng.uniform(0, 1.5))
        else:
            process = until_trials(command, out, len(kept) + 1)
            time.sleep(rng.uniform(0, 0.4))
        children = process.children()
        process.kill()
        killed += process.wait() != 0
        now = {file: file.read_bytes() for file in out.glob("trials/*.json")}
        lost += len(kept.items() - now.items())
        kept = now
        time.sleep(1.5)
        with suppress(psutil.NoSuchProcess):
            orphans += sum(c.is_running() and c.status() != "zombie" for c in children)

    def results():
        seconds(command)
        tables = [pd.read_csv(out / name) for name in ("results.csv", "convergence.csv")]
        return [table.drop(columns="seconds", errors="ignore").to_csv() for table in tables]

    resumed, damaged = results(), len(list(out.glob("trials/*.damaged*")))
    shutil.rmtree(out)
    print_table(
        "Kills of the coordinator at random moments, each followed by a resume",
        ["Kills", "Trials lost", "Trials damaged", "Workers left", "Equals an unbroken run"],
        [[killed, lost, damaged, orphans, "yes" if resumed == results() else "NO"]],
    )


def main():
    parts = {part.__name__: part for part in (startup, workers, memory, growth, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the peers' Python")
    options = parser.parse_args()
    parts["startup"] = partial(startup, peers=options.peers)
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
