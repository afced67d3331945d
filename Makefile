PYTHON ?= python3
DATA ?= ../shared
BIN := .venv/bin

.PHONY: demo test test-arm lint bench accuracy accuracy-quick soak weights ros-env pictures clean

demo: .venv/plot
	$(BIN)/trodden demo

test: .venv/test
	$(BIN)/trodden compile
	$(BIN)/pytest --numprocesses 4 --dist worksteal -m "not slow"

# The copy keeps its compiled kernels, so that a later run compiles only those that changed.
test-arm: .venv/test .venv-arm/built
	rsync --archive --copy-links --delete --exclude __pycache__ trodden .venv-arm/source
	.venv-arm/bin/python -m trodden compile
	$(BIN)/trodden compile
	$(BIN)/pytest --verbose --timeout 1800 tests/arm/agreement.py

lint: .venv/lint .venv/test node_modules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: .venv/bench
	$(BIN)/python -m benchmarks.speed $(DATA)

accuracy: .venv/bench
	$(BIN)/python -m benchmarks.accuracy --data $(DATA)/data

accuracy-quick: .venv/bench
	$(BIN)/python -m benchmarks.accuracy --data $(DATA)/data --quick

soak: .venv/test
	$(BIN)/python -m benchmarks.soak

weights: .venv/train
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m training $(DATA)/data
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m training.clouds

ros-env: .venv-ros/built

pictures: .venv/test
	rm -f demo.db
	$(BIN)/trodden demo --model demo.db
	$(BIN)/trodden plot --model demo.db --traffic --out docs/images/traffic.png
	$(BIN)/python -m tests.paper.pictures
	$(BIN)/python -m tests.view.animation

clean:
	rm -rf .venv .venv-arm .venv-ros node_modules build *.egg-info

# One stamp for each extra in pyproject.toml.
.venv/plot .venv/test .venv/lint .venv/bench .venv/train: pyproject.toml constraints.txt | $(BIN)/pip
	PYTHONWARNINGS=ignore $(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$(@F)]'
	@touch $@

.venv-ros/built: $(shell find clients/ros2 tests/ros2/stand_ins -type f -not -name '*.pyc')
	PYTHON=$(PYTHON) clients/ros2/make-env.sh

.venv-arm/built: tests/arm/make-env.sh pyproject.toml constraints.txt | $(BIN)/pip
	tests/arm/make-env.sh

node_modules: package.json
	npm install --no-audit --no-fund
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Trodden needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
