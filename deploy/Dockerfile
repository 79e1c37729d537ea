# From the repository's root: docker build -f deploy/Dockerfile -t perceptrond:0.3.0 .

# podman 4.3 does not set this here: pass --build-arg ARCH=amd64, or arm64.
ARG ARCH=$TARGETARCH

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/perceptrond/bin:$PATH
ENV NUMBA_CACHE_DIR=/opt/perceptrond/compiled
# numba keys its cache by processor. Naming one lets code compiled here serve every machine.
ENV NUMBA_CPU_FEATURES=""

FROM base AS base-amd64
# x86-64-v3 has AVX2 (2013 and later). For an older processor, pass --build-arg CPU=x86-64-v2.
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU

FROM base AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-$ARCH AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY learners learners
COPY daemon daemon
RUN python -m venv /opt/perceptrond
RUN pip install --no-cache-dir --constraint constraints.txt ".[aws,parquet]"
RUN python -c "from perceptrond.service.process import prepare_all; prepare_all()"
RUN chmod -R a+rX /opt/perceptrond

FROM base-$ARCH
COPY --from=build /opt/perceptrond /opt/perceptrond
ENV PERCEPTROND_LISTEN=0.0.0.0:8710
USER 10001:10001
EXPOSE 8710
ENTRYPOINT ["perceptrond"]
CMD ["run"]
