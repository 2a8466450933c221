# Needs Rust, Python 3 and make. Everything else is installed into .local/.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
export PATH := $(CURDIR)/.local/venv/bin:$(PATH)
export SAM_CLI_TELEMETRY := 0

# cargo-lambda finds Zig through the first python3 on the path.
WITH_DEPLOY_TOOLS = PATH="$(CURDIR)/.local/deploy/bin:$$PATH"
STACK ?= gohobi
ARCHITECTURE ?= arm64
FUNCTIONS ?= target/lambda
TIME_ZONE = $(shell sed -n "s/^time_zone *= *[\"']\([^\"']*\).*/\1/p" gohobi.toml | head -n 1)

.PHONY: demo test up down deploy functions dist bench lint test-install test-localstack build tools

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

deploy: functions
	$(WITH_DEPLOY_TOOLS) sam deploy --template-file infra/template.yaml --stack-name $(STACK) \
	  --resolve-s3 --capabilities CAPABILITY_IAM --no-fail-on-empty-changeset \
	  --parameter-overrides TimeZone=$(or $(TIME_ZONE),Asia/Tokyo) Architecture=$(ARCHITECTURE) $(PARAMETERS)
	@echo "Deployed. Next: gohobi --stack $(STACK) config push"

functions: .local/deploy/installed
	$(WITH_DEPLOY_TOOLS) cargo lambda build --release --locked --package functions \
	  --$(subst _,-,$(ARCHITECTURE)) --output-format zip --lambda-dir $(FUNCTIONS)
	python3 infra/package.py check $(FUNCTIONS) $(ARCHITECTURE)

dist:
	$(MAKE) functions ARCHITECTURE=arm64 FUNCTIONS=target/dist/arm64
	$(MAKE) functions ARCHITECTURE=x86_64 FUNCTIONS=target/dist/x86_64
	cargo build --release --locked --package gohobi
	python3 infra/package.py archive target/release/gohobi target/dist

test-install: tools dist
	tests/local/check_install.sh --target-dir $(CURDIR)/target

# The tests that need neither the proxy nor a mock, since containers cannot reach those.
test-localstack: build
	docker compose --file tests/local/compose.yaml up --detach --wait
	trap 'docker compose --file tests/local/compose.yaml down' EXIT; \
	GOHOBI_EMULATOR=http://127.0.0.1:4566 cargo test --workspace --locked --test rewards -- \
	  matching:: finance:: support:: --skip index_pages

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

# Apart from the rest, because SAM pins libraries that the emulator uses too.
.local/deploy/installed: infra/requirements.txt
	python3 -m venv .local/deploy
	.local/deploy/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

lint: tools .local/venv/lint.installed
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --workspace --all-targets --locked -- --deny warnings
	cargo clippy --manifest-path fuzz/Cargo.toml --locked -- --deny warnings
	python tests/local/check_infra.py
	ruff format --check .
	ruff check .
	for folder in $$(git ls-files '*.py' | xargs -n 1 dirname | sort -u); do mypy "$$folder"/*.py; done
	shellcheck .ci/run $$(git ls-files '*.sh')

.local/venv/bench.installed: $(wildcard benches/*/requirements.txt) | .local/venv/bin/python
	python3 -m venv .local/bench-venv
	.local/bench-venv/bin/pip install --quiet --disable-pip-version-check $(addprefix --requirement ,$^)
	@touch $@

# Also needs Linux, Node and 15 GB of disk, and a machine that is doing nothing else.
bench: .local/venv/bench.installed
	cargo build --release --workspace --locked
	.local/bench-venv/bin/python benches/reconcile/run.py --gohobi target/release/gohobi
	.local/bench-venv/bin/python benches/pushes/run.py
	.local/bench-venv/bin/python benches/lambda/run.py --binaries target/release
