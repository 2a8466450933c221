# Needs Rust, Python 3 and make. Everything else is installed into .local/.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
export PATH := $(CURDIR)/.local/venv/bin:$(PATH)
export SAM_CLI_TELEMETRY := 0

.PHONY: build tools demo test up down lint

demo: build
	@target/debug/demo

test: build
	python tests/local/servers.py install
	cargo test --workspace --locked --no-fail-fast --lib --test '*' --bin gohobi

up: build down
	@nohup target/debug/up >.local/up.log 2>&1 </dev/null & echo $$! >.local/up.pid
	@until [ -f .local/env ]; do \
	  kill -0 "$$(cat .local/up.pid)" 2>/dev/null || { cat .local/up.log; exit 1; }; sleep 0.2; done
	@cat .local/up.log
	@echo "The stack is up. Point your shell at it with: . .local/env"

# The name is checked because the id may have passed to another process since.
down:
	@pid=$$(cat .local/up.pid 2>/dev/null || true); \
	if [[ -n $$pid && $$(ps -p "$$pid" -o args=) == target/debug/up ]]; then \
	  kill "$$pid"; while [[ $$(ps -p "$$pid" -o args=) == target/debug/up ]]; do sleep 0.1; done; fi
	@rm -f .local/up.pid .local/env

build: tools
	cargo build --workspace --locked

tools: .local/venv/emulator.installed

.local/venv/bin/python:
	python3 -m venv .local/venv

.local/venv/emulator.installed: tests/local/requirements.txt | .local/venv/bin/python
	.local/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

.local/venv/lint.installed: .ci/requirements.txt | .local/venv/bin/python
	.local/venv/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

lint: tools .local/venv/lint.installed
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- --deny warnings
	cfn-lint infra/template.yaml
	ruff format --check .
	ruff check .
	for script in $$(git ls-files '*.py' | xargs -n 1 dirname | sort -u); do mypy "$$script"; done
	shellcheck .ci/run $$(git ls-files '*.sh')
