# The image of the operator and the agent:  docker build -f Containerfile -t REGISTRY/shellac:TAG .
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/shellac \
 && /opt/shellac/bin/pip install --no-cache-dir --constraint /source/.ci/versions.txt /source

FROM ${BASE}
COPY --from=build /opt/shellac /opt/shellac
# Pods have a read-only root, so bytecode that is missing here would be compiled at every start.
RUN python3 -m compileall -q -x '/tests?/|/site-packages/' "$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')" \
 && useradd --uid 65532 --no-log-init --no-create-home --home-dir /tmp shellac
ENV PATH=/opt/shellac/bin:$PATH LANG=C.UTF-8
USER 65532:65532
ENTRYPOINT ["shellac"]
