# `make test` needs Python 3.11 or later, make and micromamba. It installs the rest into .venv and .tools.

PYTHON ?= python3
VENV := $(CURDIR)/.venv
TOOLS := $(CURDIR)/.tools
LOCK := requirements-dev.txt

export PATH := $(VENV)/bin:$(TOOLS)/env/bin:$(TOOLS)/node_modules/.bin:$(PATH)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench browser demo dist installs lock lock-npm lowest quick record reference test lint tools clean

bench record test: export TF_CLI_CONFIG_FILE := $(TOOLS)/terraformrc
bench record test: export CHECKPOINT_DISABLE := 1
bench lowest quick record test: export AWS_EC2_METADATA_DISABLED := true
test: .venv/.dev tools
	.venv/bin/pytest --numprocesses=logical --dist=worksteal $(ARGS)

# The linters, and the tests that need no server, plugin, Terraform or OpenTofu. It needs no micromamba.
quick: lint
	.venv/bin/pytest --numprocesses=logical --dist=worksteal -m "not real_parts and not slow" $(ARGS)

# The quick tests on the oldest releases that pyproject.toml allows, in an environment of their own.
# The kubernetes extra and moto ask for newer releases of three of them, and are overruled.
lowest: .venv/.uv
	.venv/bin/uv venv --quiet --clear --python .venv/bin/python .venv-lowest
	.venv/bin/uv pip compile --quiet --resolution lowest-direct --no-deps pyproject.toml >.venv-lowest/floors.txt
	grep -E '^(certifi|cryptography|pyyaml)==' .venv-lowest/floors.txt >.venv-lowest/overrides.txt
	.venv/bin/uv pip install --quiet --python .venv-lowest --resolution lowest-direct \
	  --constraints .venv-lowest/floors.txt --overrides .venv-lowest/overrides.txt \
	  --requirements pyproject.toml --all-extras --group dev --editable .
	PATH="$(CURDIR)/.venv-lowest/bin:$$PATH" \
	  pytest --numprocesses=logical --dist=worksteal -m "not real_parts and not slow" $(ARGS)

# Pins the newest releases. To renew only one, give ARGS="--upgrade-package NAME".
lock: .venv/.uv
	.venv/bin/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
	  --all-extras --group dev --output-file $(LOCK) $(or $(ARGS),--upgrade) pyproject.toml

# Pins what the packages in tests/npm/package.json depend on.
lock-npm: .tools/terraformrc
	cd tests/npm && npm update --silent --package-lock-only --omit-lockfile-registry-resolved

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
	.venv/bin/python -m build --quiet --no-isolation

installs: dist .tools/newest
	scripts/check-install "$(VENV)/bin/python" "$$(ls "$(CURDIR)"/dist/*.whl)"
	scripts/check-install "$(TOOLS)/newest/bin/python" "$$(ls "$(CURDIR)"/dist/*.whl)"

tools: .tools/terraformrc .tools/.npm browser

browser:
	command -v chromium >/dev/null || { \
	  sudo=$$(test "$$(id -u)" = 0 || echo sudo); \
	  $$sudo apt-get update -qq && $$sudo apt-get install -y -qq --no-install-recommends chromium; }

clean:
	rm -rf .venv .venv-lowest .tools dist

.venv/.build: $(LOCK)
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint $(LOCK) pip hatchling editables
	touch $@

.venv/.uv: .venv/.build
	.venv/bin/pip install --quiet --constraint $(LOCK) uv
	touch $@

.venv/.base: .venv/.build pyproject.toml
	.venv/bin/pip install --quiet --constraint $(LOCK) --no-build-isolation --editable .
	touch $@

# The second install may fetch nothing, so it fails if the lock lacks something that pyproject.toml asks for.
.venv/.dev: .venv/.build pyproject.toml
	.venv/bin/pip install --quiet --no-deps --requirement $(LOCK)
	.venv/bin/pip install --quiet --constraint $(LOCK) --no-index --no-build-isolation --editable ".[all]" --group dev \
	  || { echo 'If pyproject.toml has changed, run "make lock".'; exit 1; }
	touch $@

# Terraform and OpenTofu look for a plugin under their own registry's name, so the mirror has each under both.
.tools/terraformrc: tests/tools.txt
	rm -rf .tools/env .tools/mirror
	micromamba create --yes --quiet --prefix "$(TOOLS)/env" --channel conda-forge --file tests/tools.txt
	mkdir .tools/mirror
	for host in registry.terraform.io registry.opentofu.org; do \
	  cp -Rl .tools/env/plugins/registry.terraform.io .tools/mirror/$$host || exit 1; \
	done
	printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$(TOOLS)/mirror" >$@

.tools/newest:
	micromamba create --yes --quiet --prefix "$(TOOLS)/newest" --channel conda-forge python=3.15.1

.tools/.npm: tests/npm/package.json tests/npm/package-lock.json .tools/terraformrc
	cp tests/npm/package.json tests/npm/package-lock.json .tools
	cd .tools && npm ci --silent --no-audit --no-fund
	touch $@
