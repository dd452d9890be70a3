import subprocess
import sys

from metafs_cli.optimizers.registry import OPTIMIZERS


def listing(*names):
    command = [sys.executable, "-m", "metafs_cli", "optimizers", *names]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_everything_is_listed_within_80_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = listing().stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    blocks = {block.split()[0]: " ".join(block.split()) for block in text.split("\n\n")}
    for name, optimizer in OPTIMIZERS.items():
        assert optimizer.citation in blocks[name]
        assert all(f" {key}: " in blocks[name] for key in optimizer.model_fields)
    assert "guided: true" in blocks["maoa"]
    assert "[sparse, literal]" in blocks["maoa"]


def test_a_misspelt_name_gets_the_nearest():
    result = listing("PSO", "firefy")
    assert (result.returncode, result.stdout) == (2, "")
    assert "Did you mean 'firefly'?" in result.stderr
