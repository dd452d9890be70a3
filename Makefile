PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
ADELIE ?= .venv-adelie
LOWEST ?= .venv-lowest
BIN := $(VENV)/bin

.PHONY: run test lint smoke lowest wheel-check bench

run: $(VENV)/.installed ## Paper A's experiment, on the lung sets within reach
	$(BIN)/metafs run configs/lung.yaml

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/check_tasks.py

smoke: $(VENV)/.installed ## Every step from data to report, in seconds
	$(BIN)/metafs run configs/smoke.yaml --replace
	$(BIN)/metafs compare results/smoke
	$(BIN)/metafs stats results/smoke
	$(BIN)/metafs report results/smoke
	$(BIN)/metafs select lung_harvard1 --out results/smoke_signature --replace

lowest: $(VENV)/.installed-dev ## The smoke test, on the oldest versions that pyproject.toml allows
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable '.[hdf5,survset]'
	touch $(LOWEST)/.installed
	$(LOWEST)/bin/metafs --help
	$(MAKE) smoke VENV=$(LOWEST)

wheel-check: ## The wheel works outside the checkout
	PYTHON=$(PYTHON) bash .ci/check-wheel

bench: $(VENV)/.installed-dev $(PEERS)/.installed $(ADELIE)/.installed ## Needs `metafs datasets fetch`, R with glmnet, and a quiet machine
	$(BIN)/python benchmarks/knn.py --parts lung simulated
	$(BIN)/python benchmarks/knn.py --parts tables untuned --rows maoa aoa pso gwo mfo firefly woa iao ao ssa ga de
	$(BIN)/python benchmarks/glmnet.py --adelie $(ADELIE)/bin/python
	$(BIN)/python benchmarks/signatures.py
	$(BIN)/python benchmarks/intervals.py
	$(BIN)/python benchmarks/cohorts.py speed
	$(BIN)/python benchmarks/searches.py --peers $(PEERS)/bin/python
	$(BIN)/python benchmarks/rivals.py
	$(BIN)/python benchmarks/libraries.py
	$(BIN)/python benchmarks/cox.py
	$(BIN)/python benchmarks/readers.py
	$(BIN)/python benchmarks/loading.py
	$(BIN)/python benchmarks/loading.py --checks
	$(BIN)/python benchmarks/analysis.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/scale.py --peers $(PEERS)/bin/python

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[survset]'
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[survset,cluster,dev]'
	touch $@

$(PEERS)/.installed:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet niapy mealpy scikit-learn scikit-survival imbalanced-learn
	touch $@

$(ADELIE)/.installed: # It needs an older NumPy than the other peers.
	$(PYTHON) -m venv $(ADELIE)
	$(ADELIE)/bin/pip install --quiet adelie
	touch $@
