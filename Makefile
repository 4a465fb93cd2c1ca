PYTHON ?= python3
BIN := .venv/bin
STUBS := clients/python/whosin/v1
TEST_MODELS := .cache/models

.DEFAULT_GOAL := help
.PHONY: help stubs

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

stubs: ## Regenerate the Python stubs from the protos
	$(BIN)/uvx --quiet --python $(BIN)/python --from grpcio-tools==1.71.0 --with mypy-protobuf==3.6.0 \
		python -m grpc_tools.protoc -I protos \
		--python_out=clients/python --mypy_out=quiet:clients/python \
		--grpc_python_out=clients/python --mypy_grpc_out=quiet:clients/python \
		protos/whosin/v1/*.proto
