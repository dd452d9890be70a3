from pathlib import Path

import pytest

from tests.workbench import outputs_of, run, write_experiment


@pytest.fixture
def faulty(tmp_path):
    """An experiment whose plug-in obeys cues, their folder, and an undisturbed run's outputs."""
    cues = tmp_path / "cues"
    cues.mkdir()
    (tmp_path / "faulty.py").write_bytes(Path(__file__).with_name("faulty.py").read_bytes())
    plugin = {"name": "faulty.py:Faulty", "cues": str(cues)}
    config = write_experiment(tmp_path, optimizers=["pso", "maoa", plugin], runs=5)
    return config, cues, outputs_of(run(config, out=tmp_path / "serial"))
