PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --dist loadgroup
# Where .ci/install-programs puts the programs that Debian lacks.
export PATH := $(CURDIR)/.cache/tools/bin:$(PATH)
# Most modules of the tools are never imported, so pip leaves them to be compiled on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help install docs demo demo-kafka broker lint test test-all compiled kafka registry chaos deployed bench

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 12

install: .venv/installed ## Install the command into .venv/bin

demo: .venv/installed ## Watch the daemon learn, with no broker
	@$(BIN)/perceptrond demo

demo-kafka: .venv/installed ## The same through real Kafka. Needs Java and Maven
	@$(BIN)/python -m tools.demo_kafka

broker: .venv/installed ## A throwaway Kafka on 127.0.0.1:19092. Needs Java and Maven
	@$(BIN)/python -m tools.broker

lint: .venv/installed-dev ## The linter, the type checker and the import rules
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: ## Those, the unit tests, and the main job on one real broker
	@$(MAKE) --no-print-directory --jobs 3 lint compiled kafka
	$(PYTEST) --numprocesses 3 -m "not slow"

# These spend much of their time waiting for servers, so they get more processes.
test-all: ## That, then the cluster, logins, browser, deployment, upgrades and long failures
	@$(MAKE) --no-print-directory --jobs 3 lint compiled registry
	@$(MAKE) --no-print-directory test
	$(PYTEST) --numprocesses 4 -m slow

# Once, or each of the tests' processes would do it.
compiled: .venv/installed-dev
	$(BIN)/python -c "from perceptrond.service.process import prepare_all; prepare_all()"

# Without Maven, the tests that need these servers say so.
kafka:
	@if command -v mvn >/dev/null; then $(PYTHON) -c "from tools import jars; jars.fetch()"; fi

registry: kafka
	@if command -v mvn >/dev/null; then $(PYTHON) -c "from tools import registry; registry.runner()"; fi

docs: .venv/installed-dev ## Write the manual's reference tables from the code
	$(BIN)/python -m docs.generate

chaos: compiled ## Kill, freeze and restart three daemons and their broker under load
	$(BIN)/python -m tools.chaos

deployed: .venv/installed ## Run the unit under a real systemd, and build the image. Needs root, on Debian
	$(BIN)/python -m tools.deployed

bench: .venv/installed-bench ## The benchmarks. DATA=folder adds that folder's streams to River's
	$(BIN)/python -m benchmarks $(PARTS) $(if $(DATA),--data "$(DATA)")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv" && $(INSTALL) . && touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with the $* tools" && $(INSTALL) ".[$*]" --no-compile && touch $@ .venv/installed
