PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable
# Where .ci/install-programs puts the programs that Debian lacks.
export PATH := $(CURDIR)/.cache/tools/bin:$(PATH)

.PHONY: help demo demo-kafka broker lint test compiled chaos bench

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' Makefile | expand -t 12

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

test: .venv/installed-dev ## Those, and every test
	@$(MAKE) --no-print-directory --jobs 2 lint compiled
	$(BIN)/pytest --numprocesses 3 --dist loadgroup

# Once, or each of the tests' processes would do it.
compiled: .venv/installed-dev
	$(BIN)/python -m compileall -q daemon learners tools tests/support
	$(BIN)/python -c "from perceptrond.service.process import prepare_all; prepare_all()"

chaos: .venv/installed-dev ## Kill, freeze and restart three daemons and their broker under load
	$(BIN)/python -m tools.chaos

bench: .venv/installed-bench ## The benchmarks. DATA=folder adds that folder's streams to River's
	$(BIN)/python -m benchmarks $(PARTS) $(if $(DATA),--data "$(DATA)")

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv" && $(INSTALL) . && touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv, with the $* tools" && $(INSTALL) ".[$*]" && touch $@ .venv/installed
