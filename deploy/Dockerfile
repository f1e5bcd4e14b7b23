# From the top of the checkout: docker build -f deploy/Dockerfile -t streamfs:0.1.0 .
FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=kafka,rabbitmq,parquet,xlsx
WORKDIR /source
COPY pyproject.toml README.md ./
COPY streamfs ./streamfs
RUN python -m venv /opt/streamfs && /opt/streamfs/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-log-init --home-dir /data streamfs \
    && install -d -o streamfs -g streamfs /data /var/cache/streamfs
COPY --from=build /opt/streamfs /opt/streamfs
# numba needs its cache folder to be writable, even only to read it.
ENV PATH=/opt/streamfs/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/streamfs
USER 10001:10001
WORKDIR /data
RUN ["python", "-c", "from streamfs.store.batch import warm_up; warm_up()"]
EXPOSE 8000 9400
ENTRYPOINT ["streamfs"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
