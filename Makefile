PYTHON ?= python3
BIN := .venv/bin
# Development commands keep their data in the checkout.
export HEDGEROW_DATA_DIR ?= $(CURDIR)/.data
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Files go out in the order of collection, so that the long browser tests do not come last and leave cores idle.
PYTEST_ON_ALL_CORES := $(BIN)/python -m pytest --numprocesses=auto --dist=loadfile --no-loadscope-reorder

.PHONY: run install install-dev test test-postgres test-faults test-soak test-slow test-install test-aws lint format docs screenshots

run: install
	exec $(BIN)/python manage.py serve --demo $(ARGS)

install: .venv/.installed

.venv/.installed: requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP_INSTALL) -r requirements.txt
	touch $@

install-dev: .venv/.installed-dev

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(PIP_INSTALL) -r requirements-dev.txt
	touch $@

test: install-dev
	$(PYTEST_ON_ALL_CORES) $(ARGS)

test-postgres: install-dev
	.ci/with-services $(PYTEST_ON_ALL_CORES) -m "postgres and not slow" $(ARGS)

test-faults: install-dev
	$(PYTEST_ON_ALL_CORES) --dist=loadgroup -m "faults and not slow" $(ARGS)

test-soak: install-dev
	$(BIN)/python -m pytest --numprocesses=2 --dist=loadgroup -raP -m soak tests/faults/soak $(ARGS)

TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hedgerow

# schemathesis needs an older jsonschema-rs than Hedgerow does, so it has an environment of its own.
test-slow: install-dev
	test -x $(TOOLS)/schemathesis/bin/schemathesis || \
		{ $(PYTHON) -m venv $(TOOLS)/schemathesis && $(TOOLS)/schemathesis/bin/pip install --quiet schemathesis==4.32.5; }
	test -x $(TOOLS)/compose/bin/docker-compose || ! command -v micromamba || micromamba create --yes --quiet --prefix $(TOOLS)/compose \
		--override-channels --channel conda-forge docker-compose
	PATH="$$PATH:$(TOOLS)/schemathesis/bin:$(TOOLS)/compose/bin" $(PYTEST_ON_ALL_CORES) -m slow $(ARGS)
	.ci/with-services $(PYTEST_ON_ALL_CORES) -m "postgres_slow or (postgres and slow)" $(ARGS) || test $$? = 5 # ARGS may select none of these

test-install: install-dev
	$(BIN)/python -m pytest -m install tests/e2e $(ARGS)

test-aws: install-dev
	test -x $(TOOLS)/aws/bin/terraform || micromamba create --yes --quiet --prefix $(TOOLS)/aws \
		--override-channels --channel conda-forge terraform terraform-provider-aws
	test -x $(TOOLS)/moto/bin/moto_server || \
		{ $(PYTHON) -m venv $(TOOLS)/moto && $(TOOLS)/moto/bin/pip install --quiet 'moto[server]'; }
	PATH="$(TOOLS)/aws/bin:$$PATH:$(TOOLS)/moto/bin:$$(.ci/tools)" \
		$(BIN)/python -m pytest -m aws tests/providers/opentofu tests/delivery $(ARGS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
	$(BIN)/python manage.py spectacular --validate --fail-on-warn --file /dev/null

screenshots: install-dev
	$(BIN)/python -m docs.screenshots

docs: install-dev
	$(BIN)/python manage.py function_reference > docs/reference/function-reference.md

format: install-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
