VENV ?= .venv
BIN := $(VENV)/bin
PYTHON ?= python$(file < .python-version)

.PHONY: example test lint validate real-data bench

example: $(VENV)/.installed
	$(BIN)/contra-gwas run --bfile example_data/celiac --genes example_data/celiac.genes.gtf --fdr 0.05 --out results/celiac

test: $(VENV)/.development
	$(BIN)/pytest

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# REAL_DATA names a folder with the public genotype sets; see docs/validation.md. ROWS names cohorts to run alone.
validate: $(VENV)/.development
	$(BIN)/python benchmarks/validate.py $(ROWS) $(if $(REAL_DATA),--real-data "$(REAL_DATA)")
	$(if $(ROWS),,$(BIN)/python benchmarks/methods.py)

# Needs gemma and plink2. RUN_OPTIONS go to our runs.
real-data: $(VENV)/.installed
	$(BIN)/python benchmarks/real_data.py "$(or $(REAL_DATA),$(error Set REAL_DATA to the folder of the public sets))" $(RUN_OPTIONS)

bench: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/shapes.py

$(VENV)/.installed: pyproject.toml .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.development: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[dev,dask]'
	touch $@
