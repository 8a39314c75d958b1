PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: demo test lint installed references bench

demo: $(READY)  ## Run both benchmarks on generated stand-ins
	$(BIN)/msvsm-eval muscle --out results/muscle
	$(BIN)/msvsm-eval ccweb --out results/ccweb

test: $(READY)
	$(BIN)/pytest --numprocesses auto --dist loadfile --quiet

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

installed: $(READY)  ## Build the sdist and from it the wheel, and try the wheel in a clean environment
	$(BIN)/python -m build --no-isolation --outdir dist >/dev/null
	$(BIN)/python tests/installed.py dist/*.whl

references: $(READY)  ## Write the command and configuration references anew
	$(BIN)/python docs/generate.py

bench: $(READY)
	$(BIN)/python benchmarks/run.py

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev,cluster]"
	touch $@
