# Hedgerow on PostgreSQL and Redis. docs/operate/containers.md says how to make the secrets in .env.
name: hedgerow

x-hedgerow: &hedgerow
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Any other HEDGEROW_* setting in this file reaches every process.
  env_file: [{path: .env, required: false}]
  environment:
    HEDGEROW_DATABASE_URL: postgresql://hedgerow:${POSTGRES_PASSWORD:?see docs/operate/containers.md}@postgres:5432/hedgerow
    HEDGEROW_BROKER_URL: redis://:${REDIS_PASSWORD:?see docs/operate/containers.md}@redis:6379/0
    HEDGEROW_SECRET_KEY: ${HEDGEROW_SECRET_KEY:?see docs/operate/containers.md}
    HEDGEROW_ENCRYPTION_KEYS: ${HEDGEROW_ENCRYPTION_KEYS:?see docs/operate/containers.md}
    HEDGEROW_ALLOWED_HOSTS: ${HEDGEROW_ALLOWED_HOSTS:-localhost}
    HEDGEROW_METRICS_TOKEN: ${HEDGEROW_METRICS_TOKEN:-}
    HEDGEROW_LOG_FORMAT: ${HEDGEROW_LOG_FORMAT:-json}
    HEDGEROW_LOG_LEVEL: ${HEDGEROW_LOG_LEVEL:-info}
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 60s

x-worker: &worker
  <<: *hedgerow
  healthcheck:
    <<: *check
    test: [CMD, hedgerow, alive, worker]

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    # Each web thread in use holds a connection, and there are 48 threads.
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_USER: hedgerow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/operate/containers.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it makes its database, the image runs a server on the Unix socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, hedgerow]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # Messages only wake workers, so none needs to outlive Redis.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see docs/operate/containers.md}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see docs/operate/containers.md}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *hedgerow
    command: [migrate, --no-input]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *hedgerow
    command: [web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]

  # Kept free of large runs, so that a small one starts at once.
  worker-interactive:
    <<: *worker
    command: [worker, --queues, interactive]

  worker-fleet:
    <<: *worker
    command: [worker, --queues, interactive, fleet]
    deploy:
      replicas: ${FLEET_WORKERS:-2}

  worker-targets:
    <<: *worker
    command: [worker, --queues, targets]
    deploy:
      replicas: ${TARGET_WORKERS:-1}

  sweeper:
    <<: *hedgerow
    command: [sweeper]
    healthcheck:
      <<: *check
      test: [CMD, hedgerow, alive, sweeper]

volumes:
  postgres:
