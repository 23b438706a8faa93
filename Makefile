# `make test` needs Python 3.11 or later, make and micromamba. It installs the rest into .venv and .tools.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
TOOLS := $(CURDIR)/.tools

export PATH := $(VENV)/bin:$(TOOLS)/env/bin:$(TOOLS)/node_modules/.bin:$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench browser demo dist installs quick record reference test lint tools clean

bench record test: export TF_CLI_CONFIG_FILE := $(TOOLS)/terraformrc
bench record test: export CHECKPOINT_DISABLE := 1
bench quick record test: export AWS_EC2_METADATA_DISABLED := true
test: .venv/.dev tools
	.venv/bin/pytest --numprocesses=logical --dist=worksteal $(ARGS)

# The linters, and the tests that need no server, plugin, Terraform or OpenTofu. It needs no micromamba.
quick: lint
	.venv/bin/pytest --numprocesses=logical --dist=worksteal -m "not real_parts and not slow" $(ARGS)

# BENCH is speed, growth, shapes, http2, throttling or drift. With no ARGS, its results replace those in docs/performance.md.
BENCH ?= speed
bench: .venv/.dev .tools/terraformrc
	.venv/bin/python -m benchmarks.$(BENCH) $(or $(ARGS),--write)

# Records what Terraform and OpenTofu do in tests/conformance/scenarios/$(NAME).txt.
record: .venv/.dev .tools/terraformrc
	.venv/bin/python -m tests.conformance.record $(NAME)

# Generates docs/reference from the code.
reference: .venv/.dev
	.venv/bin/python -m scripts.reference

demo: .venv/.base
	examples/demo/run

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

# The wheel is built from the sdist, so this checks both.
dist: .venv/.dev
	rm -rf dist
	.venv/bin/python -m build --quiet

installs: dist .tools/newest
	scripts/check-install "$(VENV)/bin/python" "$$(ls "$(CURDIR)"/dist/*.whl)"
	scripts/check-install "$(TOOLS)/newest/bin/python" "$$(ls "$(CURDIR)"/dist/*.whl)"

tools: .tools/terraformrc .tools/.npm browser

browser:
	command -v chromium >/dev/null || { \
	  sudo=$$(test "$$(id -u)" = 0 || echo sudo); \
	  $$sudo apt-get update -qq && $$sudo apt-get install -y -qq --no-install-recommends chromium; }

clean:
	rm -rf .venv .tools dist

.venv/.base: pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --upgrade "pip>=25.1"
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.base
	.venv/bin/pip install --quiet --editable ".[all]" --group dev
	touch $@

# The peers look for a plugin under their own registry's name, so the mirror has each under both.
.tools/terraformrc: tests/tools.txt
	rm -rf .tools/env .tools/mirror
	micromamba create --yes --quiet --prefix "$(TOOLS)/env" --channel conda-forge --file tests/tools.txt
	mkdir .tools/mirror
	for host in registry.terraform.io registry.opentofu.org; do \
	  cp -Rl .tools/env/plugins/registry.terraform.io .tools/mirror/$$host || exit 1; \
	done
	printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$(TOOLS)/mirror" >$@

.tools/newest:
	micromamba create --yes --quiet --prefix "$(TOOLS)/newest" --channel conda-forge python=3.15

.tools/.npm: tests/npm-tools.txt .tools/terraformrc
	packages=$$(sed 's/#.*//' tests/npm-tools.txt); \
	test -z "$$packages" || npm install --silent --no-audit --no-fund --prefix "$(TOOLS)" $$packages
	touch $@
