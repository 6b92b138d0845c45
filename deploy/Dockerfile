# The one image, for gateways and workers. From the project's root: docker build -f deploy/Dockerfile .

# What the kernels are compiled for: `native`, the building machine's processor, or `x86-64-v3`, any with AVX2.
ARG CPU=native

FROM python:3.11-slim AS native

FROM native AS x86-64-v3
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""

FROM native AS build
WORKDIR /source
COPY README.md constraints.txt pyproject.toml ./
COPY services services
COPY shared shared
RUN python -m venv /opt/papergrain \
    && /opt/papergrain/bin/pip install --no-cache-dir --constraint constraints.txt .

# hadolint ignore=DL3006
FROM ${CPU}
RUN useradd --uid 10001 --user-group --create-home papergrain
COPY --from=build /opt/papergrain /opt/papergrain
# Numba reads only a cache that it may also write to.
ENV PATH=/opt/papergrain/bin:$PATH HOME=/home/papergrain NUMBA_CACHE_DIR=/home/papergrain/kernels
USER 10001:10001
WORKDIR /home/papergrain
RUN ["python", "-c", "from papergrain_backend.kinds import QUEUES; from papergrain_worker.handlers import warm_up; warm_up(QUEUES)"]
EXPOSE 8000
CMD ["papergrain", "gateway", "--host", "0.0.0.0"]
