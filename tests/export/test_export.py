"""`metafs export`, as users call it."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml

from metafs_cli.experiment.document import as_yaml, read_document
from metafs_cli.experiment.load import load_experiment
from metafs_cli.export import folder as paper_folder
from metafs_cli.export.bibliography import as_bibtex
from metafs_cli.report.figures.ranks import critical_differences
from metafs_cli.report.references import REFERENCES, citations
from tests.stats import synthetic
from tests.stats.commands import metafs
from tests.workbench import outputs_of, run, table, write_experiment

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("bibtex")), reason="needs TeX Live"
)
PLUGIN = '''
from metafs_cli.optimizers.gwo import GreyWolf

class Mine(GreyWolf):
    """A wolf & its 100% new_idea."""
    citation = "Roe {2031}, in_press"
'''


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(paper_folder, "paper_figures", lambda _: [])


@pytest.fixture
def project(tmp_path, no_figures):
    """A finished experiment with a plug-in, a sweep, a list of genes and an external cohort."""
    folder = tmp_path / "project"
    frame = table(genes=12).assign(patient=[f"PATIENT{row:03}" for row in range(40)])
    keys = {"id": "patient", "genes": "genes.txt", "test": {"path": "other.csv"}, "name": "1e3"}
    optimizers = ["code/mine.py:Mine", {"name": "pso", "sweep": {"c1": [1, 2]}}]
    config = write_experiment(folder, frame, dataset=keys, optimizers=optimizers)
    config.write_text(config.read_text().replace("name: 1e3", "name: '1e3'"))
    other = table(genes=12, seed=1).assign(patient=[f"PATIENT9{row}" for row in range(40)])
    other.to_csv(folder / "other.csv", index=False)
    (folder / "genes.txt").write_text("\n".join(f"g{gene}" for gene in range(9)))
    (folder / "code").mkdir()
    (folder / "code" / "mine.py").write_text(PLUGIN)
    run(config, "seed=5", "model.k=3", "heldout_models=[bayes]")
    return folder


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def problems_in_compiling(folder):
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    for command in (latex, ["bibtex", "main"], latex, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "main.log").read_text("latin-1") + (folder / "main.blg").read_text("latin-1")
    return re.findall("(?:Overfull|Missing character|LaTeX Warning|Warning--).*", log)


def test_the_exported_experiment_gives_the_same_results(project, tmp_path, capsys):
    moved = project.rename(tmp_path / "moved")
    shutil.rmtree(moved / "code")
    (moved / "study.yaml").unlink()
    paper = tmp_path / "papers" / "one"
    outcome = metafs(capsys, "export", moved / "out", "--out", paper)
    assert outcome.status == 0 and "may not" not in outcome.err
    for content in files_in(paper).values():
        assert b"PATIENT" not in content and str(tmp_path).encode() not in content
    assert (paper / "plugins" / "mine.py").read_text() == PLUGIN
    assert "Roe" in (paper / "references.bib").read_text()
    assert "Grey wolf" not in (paper / "references.bib").read_text()
    sums = pd.read_csv(paper / "checksums.csv").set_index("file").sha256
    expected = hashlib.sha256((moved / "other.csv").read_bytes()).hexdigest()
    assert len(sums) == 3 and sums["../../moved/other.csv"] == expected
    again = run(paper / "experiment.yaml", out=tmp_path / "again")
    assert outputs_of(again) == outputs_of(moved / "out")


def test_data_that_changed_or_are_gone_get_a_warning_and_no_checksum(project, capsys):
    data, paper = project / "data.csv", project / "paper"
    data.write_text(data.read_text().replace("class0", "class1", 1))
    for warning in ("have changed", "data.csv"):
        outcome = metafs(capsys, "export", project / "out", "--out", paper)
        assert outcome.status == 0 and warning in " ".join(outcome.err.split())
        assert pd.read_csv(paper / "checksums.csv").sha256.isna().all()
        data.unlink(missing_ok=True)


def test_a_users_files_are_never_overwritten(project, capsys):
    paper = project / "paper"
    command = ("export", project / "out", "--out", paper)
    assert metafs(capsys, *command).status == 0
    (paper / "draft.tex").write_text("mine")
    assert metafs(capsys, *command, "--alpha", 0.1).status == 0
    (paper / "plugins" / "mine.py").write_text("# edited")
    before = files_in(project)
    for out, message in ((paper, "has changed"), (project / "out", "holds results")):
        outcome = metafs(capsys, *command[:3], out)
        assert outcome.status == 2 and message in " ".join(outcome.err.split())
    assert files_in(project) == before and before[paper / "draft.tex"] == b"mine"


def test_catalogue_names_and_plugins_of_one_name_survive(tmp_path, no_figures, capsys):
    for place in "ab":
        (tmp_path / place).mkdir()
        (tmp_path / place / "new.py").write_text(PLUGIN + f"    {place}: int = 1\n")
    optimizers = [{"name": f"{place}/new.py:Mine", "label": place} for place in "ab"]
    keys = {"datasets": ["lung_harvard1"], "optimizers": optimizers, "runs": 1, "iterations": 1}
    out = run(write_experiment(tmp_path, **keys))
    assert metafs(capsys, "export", out, "--out", tmp_path / "paper").status == 0
    exported = tmp_path / "paper" / "experiment.yaml"
    assert yaml.safe_load(exported.read_text())["datasets"] == [{"name": "lung_harvard1"}]
    first, second = (each.build() for each in load_experiment(exported).optimizers)
    assert (first.a, second.b) == (1, 1)


def test_the_files_of_several_cohorts_are_found_again(tmp_path, no_figures, capsys):
    for seed in (1, 2):
        table(seed=seed).to_csv(tmp_path / f"site{seed}.csv", index=False)
    cohorts = [{"name": "sites", "cohorts": ["site1.csv", {"path": str(tmp_path / "site2.csv")}]}]
    out = run(write_experiment(tmp_path, datasets=cohorts, optimizers=["filter"]))
    paper = tmp_path / "paper"
    assert metafs(capsys, "export", out, "--out", paper).status == 0
    assert pd.read_csv(paper / "checksums.csv").file.tolist() == ["../site1.csv", "../site2.csv"]
    assert outputs_of(run(paper / "experiment.yaml")) == outputs_of(out)


def test_text_stays_text_in_the_experiment_file(tmp_path):
    document = {"names": ["1e3", "no", "010", "null", "", "1_0", "é: #"], "numbers": [1e-5, 1e20]}
    (tmp_path / "a.yaml").write_bytes(as_yaml(document))
    assert read_document(tmp_path / "a.yaml") == document


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_released_formats_give_the_paper(name, tmp_path, no_figures, capsys):
    source = Path(__file__).parents[1] / "store" / name
    outcome = metafs(capsys, "export", source, "--out", tmp_path)
    assert outcome.status == 0 and "no experiment.yaml" in outcome.err
    assert not (tmp_path / "experiment.yaml").exists()
    for table_file in re.findall(r"\\input{(.*)}", (tmp_path / "main.tex").read_text()):
        assert (tmp_path / table_file).is_file()
    assert "tibshirani1996" in (tmp_path / "references.bib").read_text()


@needs_tex
def test_a_large_paper_compiles_with_a_table_for_each_measure(tmp_path, monkeypatch, capsys):
    awkward = ["Müller & Søn 50% #3", "W" * 40, r"\input{x}~ $β^2$", "GSE_series_matrix_" * 4]
    datasets = [synthetic.Data(name, sizes=(10, 10)) for name in (*awkward, *"abcdefghijklmn")]
    methods = [
        synthetic.Method(name, place / 4) for place, name in enumerate((*awkward, *"uvwxyz"))
    ]
    synthetic.write(tmp_path / "results", datasets, methods, runs=2, name="A_b & 5%")
    # Drawing a panel for each of 18 datasets is slow, so only the ranks are drawn.
    monkeypatch.setattr("metafs_cli.report.figures.registry._FIGURES", [critical_differences])
    paper = tmp_path / "paper"
    assert metafs(capsys, "export", tmp_path / "results", "--out", paper).status == 0
    assert problems_in_compiling(paper) == []
    assert "figures/critical_difference.pdf" in (paper / "main.tex").read_text()
    for measure in ("fitness", "search_score", "heldout_score", "n_selected"):
        tex = (paper / "tables" / f"summary_{measure}.tex").read_text()
        assert set(re.findall(r"{@{}(l\w+)@{}}", tex)) == {"l" + "r" * 10}


@needs_tex
def test_every_reference_is_valid_bibtex(tmp_path):
    cited = [reference for _, reference in citations(" | ".join(REFERENCES))]
    (tmp_path / "references.bib").write_bytes(as_bibtex(cited))
    (tmp_path / "main.tex").write_text(
        r"\documentclass{article}\sloppy\begin{document}\nocite{*}"
        r"\bibliographystyle{unsrt}\bibliography{references}\end{document}"
    )
    assert problems_in_compiling(tmp_path) == []
    assert (tmp_path / "main.bbl").read_text().count("bibitem") == len(REFERENCES)
