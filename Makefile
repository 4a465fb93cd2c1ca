# Unless PYTHON is given, .venv is made with the first of these that Whosin can run on.
PYTHONS := python3 python3.14 python3.13 python3.12 python3.11 python
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
TEST_MODELS := .cache/models
STUBS := clients/python/whosin/v1
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-header --no-annotate
LOCK := $(COMPILE) pyproject.toml --extra server

# Recipes read these from the environment, where a path's spaces and quotes stay as they are.
# Not every shell expands the ~ in PHOTOS=~/Pictures.
typed_path = $(subst <start>,,$(subst <start>~/,$(HOME)/,<start>$(value $1)))
override PHOTOS := $(call typed_path,PHOTOS)
override PEOPLE := $(call typed_path,PEOPLE)
override MODELS := $(call typed_path,MODELS)
ifeq ($(MODELS),test)
override MODELS := $(TEST_MODELS)
run: test-models
endif
export PHOTOS PEOPLE MODELS PYTHON

.DEFAULT_GOAL := help
.PHONY: help setup run test-models test bench lint format stubs reference check-protos check-reference lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

setup: .venv/.server ## Install Whosin into .venv

run: setup ## Name the faces in PHOTOS=DIR [PEOPLE=DIR] [MODELS=DIR|test]
	@test -n "$$PHOTOS" || { echo 'Usage: make run PHOTOS=DIR [PEOPLE=DIR] [MODELS=DIR|test]' >&2; exit 2; }
	@if test -t 0 && test -t 1; then serve=--serve; else serve=; fi; \
		exec $(BIN)/whosin import --skip-damaged $$serve $${PEOPLE:+--people "$$PEOPLE"} \
		$${MODELS:+--models "$$MODELS"} -- "$$PHOTOS"

test-models: setup ## Fetch checked copies of the models, without the hub
	@$(BIN)/python scripts/fetch_test_models.py $(TEST_MODELS)

test: .venv/.dev test-models ## Run the tests
	$(BIN)/pytest --numprocesses auto --dist loadfile $(TESTS)

bench: .venv/.dev test-models ## Time everything beside the peer, or only SECTIONS="..."
	$(BIN)/python -m benchmarks.speed $(SECTIONS)

lint: .venv/.dev ## Check style, types and layering
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/.dev ## Format the code and the protos
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/buf format --write

# An old generator on purpose: its stubs set the lowest protobuf and grpcio that the SDK can use.
stubs: .venv/.dev ## Regenerate the Python stubs from the protos
	$(BIN)/uvx --quiet --python $(BIN)/python --from grpcio-tools==1.71.0 --with mypy-protobuf==3.6.0 \
		python -m grpc_tools.protoc -I protos \
		--python_out=clients/python --mypy_out=quiet:clients/python \
		--grpc_python_out=clients/python --mypy_grpc_out=quiet:clients/python \
		protos/whosin/v1/*.proto

check-protos: stubs ## Lint the protos, and check them against the stubs and the last release
	$(BIN)/buf lint
	$(BIN)/buf format --diff --exit-code
	$(BIN)/buf breaking --against protos/released.binpb
	@test -z "$$(git status --porcelain $(STUBS))" || { echo 'The stubs are stale: commit what `make stubs` wrote.' >&2; exit 1; }

reference: .venv/.dev ## Regenerate docs/reference from the protos and docstrings
	$(BIN)/python -m scripts.reference

check-reference: .venv/.dev ## Check that docs/reference is up to date
	$(BIN)/python -m scripts.reference --check

lock: .venv/.dev ## Pin the dependencies in pyproject.toml by version and hash
	$(LOCK) --output-file requirements/server.txt
	$(LOCK) --extra kubernetes --constraint requirements/server.txt --output-file requirements/image.txt
	$(COMPILE) pyproject.toml --all-extras --group dev --constraint requirements/image.txt --output-file requirements/dev.txt
	echo 'onnxruntime-gpu[cuda,cudnn]' | $(COMPILE) - --constraint requirements/server.txt --output-file requirements/gpu.txt

# This link leads nowhere once the Python that made .venv is removed, and all is installed again.
$(BIN)/python:

.venv/.server: requirements/server.txt pyproject.toml $(BIN)/python
	@sh scripts/make_venv.sh $(if $(PYTHON),"$$PYTHON",$(PYTHONS))
	@echo 'Installing Whosin into .venv; this takes about a minute.' >&2
	@$(PIP) install --quiet --require-hashes --no-deps --no-compile --requirement $<
	@$(PIP) install --quiet --no-deps --editable .
	@$(BIN)/python scripts/compile_imports.py
	@touch $@

.venv/.dev: requirements/dev.txt .venv/.server
	@echo 'Installing the development tools.' >&2
	@$(PIP) install --quiet --require-hashes --no-deps --requirement $<
	@touch $@
