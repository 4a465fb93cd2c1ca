# One image for all five services. Build it from the repository's root; see docs/deploying.md.

# Any image with glibc and Python 3.11 or later, with its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
ARG GPU=false
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python3 -m venv /opt/whosin
# Behind a mirror, pass pip's settings and authorities as the secrets `pip.conf` and `ca.pem`.
COPY requirements requirements
RUN --mount=type=secret,id=pip.conf,target=/etc/pip.conf --mount=type=secret,id=ca.pem \
    install="/opt/whosin/bin/pip install --quiet --require-hashes --no-deps --requirement" \
    && $install requirements/image.txt \
    && if [ "$GPU" = true ]; then \
        /opt/whosin/bin/pip uninstall --quiet --yes onnxruntime && $install requirements/gpu.txt; \
    fi
COPY README.md pyproject.toml ./
COPY clients/python clients/python
COPY clients/web clients/web
COPY services services
RUN --mount=type=secret,id=pip.conf,target=/etc/pip.conf --mount=type=secret,id=ca.pem \
    /opt/whosin/bin/pip install --quiet --no-deps . \
    && /opt/whosin/bin/pip uninstall --quiet --yes pip

FROM ${BASE} AS runtime
COPY --from=build /opt/whosin /opt/whosin
# A new volume takes its owner from the folder that it covers.
RUN install -d -o 65532 -g 65532 -m 700 /data && install -d -o 65532 -g 65532 /models
# Only /tmp, and /data for SQLite, are ever written. Calls run side by side, with a thread each.
# GKE mounts the GPU's driver in /usr/local/nvidia, and does not tell the linker.
ENV PATH=/opt/whosin/bin:/usr/local/bin:/usr/bin:/bin \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    HOME=/tmp \
    WHOSIN_DATA=/data \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONUNBUFFERED=1
USER 65532:65532
EXPOSE 50051 8051
ENTRYPOINT ["whosin"]
CMD ["serve"]

# Build this with `--target with-models --build-context models=DIR`.
FROM runtime AS with-models
COPY --from=models --chown=65532:65532 . /models/
ENV WHOSIN_MODELS=/models
RUN whosin models /models

FROM runtime
