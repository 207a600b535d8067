# Every target sets up what it needs in .venv, from Python 3.11 or later alone.
PYTHON ?= python3
RUN := .venv/bin/python -m
UV := UV_PYTHON_DOWNLOADS=never $(RUN) uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python .venv/bin/python \
	--constraints requirements.lock
GROUPS := --group test --group lint --group bench

.PHONY: demo test test-install lint format parity bench bench-training lock

demo: .venv/.runtime
	$(RUN) ioulab demo demo

# One more process than cores, since many tests wait for Slurm, S3 or a lock. Idle BLAS threads
# would spin on the cores that the other processes need.
test: .venv/.development
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(RUN) pytest --numprocesses 3 --dist worksteal $(ARGS)

# Installs from a wheel with the lowest versions allowed, from a git URL, and from environment.yml,
# which needs micromamba.
test-install: .venv/.development
	$(RUN) pytest tests/install/installs.py $(ARGS)

lint: .venv/.development
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	.venv/bin/snakefmt --check Snakefile workflow
	.venv/bin/lint-imports

format: .venv/.development
	$(RUN) ruff check --fix .
	$(RUN) ruff format .
	.venv/bin/snakefmt Snakefile workflow

parity: .venv/.development .venv-torchvision/.ready
	.venv-torchvision/bin/python -m tests.training.record
	$(RUN) pytest tests/training/test_detection.py
	bash tests/parity/run.sh

bench: .venv/.development
	$(RUN) benchmarks.evaluators $(ARGS)

bench-training: .venv-torchvision/.ready
	.venv-torchvision/bin/python -m benchmarks.training $(ARGS)

lock: .venv/.uv
	echo torch | $(UV) pip compile --quiet pyproject.toml --universal --python-version 3.11 \
		--extra all --extra torch $(GROUPS) --excludes - \
		--no-annotate --no-header --output-file requirements.lock

.venv/.uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"ioulab needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(RUN) pip install --quiet uv
	touch $@

.venv/.runtime: .venv/.uv pyproject.toml requirements.lock
	$(INSTALL) --editable .
	touch $@

# PyTorch stays out of the lock, and goes through pip first, so that a CPU build from the user's
# own pip settings can stand in for the large default one.
.venv/.development: .venv/.uv pyproject.toml requirements.lock
	$(RUN) pip install --quiet torch==2.13.0
	$(INSTALL) --editable '.[all,torch]' $(GROUPS)
	touch .venv/.runtime $@

# torchmetrics' MeanAveragePrecision needs torchvision, which fits only its own build of PyTorch.
.venv-torchvision/.ready: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv-torchvision
	.venv-torchvision/bin/pip install --quiet --constraint requirements.lock \
		torch==2.14.1 torchvision==0.29.1 --editable '.[torch]'
	touch $@
