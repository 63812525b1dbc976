# The cluster. docs/operations.md says how to start it.
x-doubleloop: &doubleloop
  build: .
  restart: unless-stopped
  init: true
  environment:
    DOUBLELOOP_DATABASE_URL: postgresql://doubleloop:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/doubleloop
    DOUBLELOOP_BROKER_URL: redis://redis:6379/0
    # From .env or the shell. An empty one keeps its default.
    DOUBLELOOP_DATA_DIR: ${DOUBLELOOP_DATA_DIR:-}
    DOUBLELOOP_WORKERS: ${DOUBLELOOP_WORKERS:-}
    DOUBLELOOP_LEASE_SECONDS: ${DOUBLELOOP_LEASE_SECONDS:-}
    DOUBLELOOP_FIT_TIMEOUT_SECONDS: ${DOUBLELOOP_FIT_TIMEOUT_SECONDS:-}
    DOUBLELOOP_FIT_MEMORY_MB: ${DOUBLELOOP_FIT_MEMORY_MB:-}
    DOUBLELOOP_MAX_UPLOAD_MB: ${DOUBLELOOP_MAX_UPLOAD_MB:-}
    DOUBLELOOP_MAX_UNPACKED_MB: ${DOUBLELOOP_MAX_UNPACKED_MB:-}
    DOUBLELOOP_MAX_ROWS: ${DOUBLELOOP_MAX_ROWS:-}
    DOUBLELOOP_MAX_COLUMNS: ${DOUBLELOOP_MAX_COLUMNS:-}
    DOUBLELOOP_MAX_TABLE_CELLS: ${DOUBLELOOP_MAX_TABLE_CELLS:-}
    DOUBLELOOP_MAX_CELL_LENGTH: ${DOUBLELOOP_MAX_CELL_LENGTH:-}
    DOUBLELOOP_READ_MEMORY_MB: ${DOUBLELOOP_READ_MEMORY_MB:-}
    DOUBLELOOP_READ_TIMEOUT_SECONDS: ${DOUBLELOOP_READ_TIMEOUT_SECONDS:-}
    DOUBLELOOP_MAX_BODY_MB: ${DOUBLELOOP_MAX_BODY_MB:-}
    DOUBLELOOP_MAX_EXPERIMENT_CELLS: ${DOUBLELOOP_MAX_EXPERIMENT_CELLS:-}
    DOUBLELOOP_MAX_EVALUATION_SCORES: ${DOUBLELOOP_MAX_EVALUATION_SCORES:-}
    DOUBLELOOP_MAX_ACTIVE_EXPERIMENTS: ${DOUBLELOOP_MAX_ACTIVE_EXPERIMENTS:-}
    DOUBLELOOP_MAX_REQUESTS_PER_SECOND: ${DOUBLELOOP_MAX_REQUESTS_PER_SECOND:-}
    DOUBLELOOP_WEBHOOK_HOSTS: ${DOUBLELOOP_WEBHOOK_HOSTS:-}
    DOUBLELOOP_CORS_ORIGINS: ${DOUBLELOOP_CORS_ORIGINS:-}
    DOUBLELOOP_TRUSTED_PROXIES: ${DOUBLELOOP_TRUSTED_PROXIES:-}
    DOUBLELOOP_ROOT_PATH: ${DOUBLELOOP_ROOT_PATH:-}
    DOUBLELOOP_LOG_FORMAT: ${DOUBLELOOP_LOG_FORMAT:-}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *doubleloop
    command: [doubleloop, serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${DOUBLELOOP_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/health').raise_for_status()"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *doubleloop
    command: [doubleloop, worker]
    healthcheck:
      test: [CMD, doubleloop, worker, --check]
      interval: 60s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: doubleloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, doubleloop]
      interval: 5s
      timeout: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # Redis holds nothing that the database cannot announce again.
    command: [redis-server, --port, "6379", --save, "", --appendonly, "no"]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", ping]
      interval: 5s
      timeout: 5s

volumes:
  postgres:
  redis:
