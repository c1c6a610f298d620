# Build from the repository's root: docker build -f deploy/Dockerfile -t streamarm .
FROM python:3.15-slim

RUN useradd --uid 10001 --create-home streamarm
WORKDIR /app
COPY pyproject.toml README.md LICENSE /src/
COPY streamarm /src/streamarm
RUN pip install --no-cache-dir '/src[registry]' && rm -r /src
COPY workers workers
COPY examples examples

USER 10001
# Numba reads its cache only from a folder that it can also write to.
ENV NUMBA_CACHE_DIR=/home/streamarm/kernels STREAMARM_DATA_DIR=/home/streamarm/data PYTHONUNBUFFERED=1
# The demo runs long enough for a full pass, so it compiles every kernel that a worker starts with.
RUN streamarm demo --listen 127.0.0.1:0 --seconds 45 > /dev/null

EXPOSE 8080
CMD ["streamarm", "run", "--listen", "0.0.0.0:8080"]
