# Whosin on one host; see docs/deploying.md. Nothing is encrypted, so only loopback is published.
name: whosin

x-whosin: &whosin
  image: whosin
  pull_policy: never # `models` builds it
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  WHOSIN_HOST: 0.0.0.0
  WHOSIN_PLAINTEXT: "true"
  WHOSIN_WORKER_SECRET: ${WHOSIN_WORKER_SECRET:?make one with `openssl rand -hex 32`}

x-worker: &worker
  <<: *whosin
  restart: unless-stopped
  stop_grace_period: 30s
  networks: [workers]
  environment:
    <<: *environment
    WHOSIN_MODELS: /models
  volumes: [/tmp, "${MODELS:-models}:/models:ro"]
  depends_on:
    models: {condition: service_completed_successfully}

services:
  library:
    <<: *whosin
    command: [serve, --service, library, --service, fusion]
    restart: unless-stopped
    stop_grace_period: 30s
    volumes: [/tmp] # on disk, since a video is spooled there
    networks: [default, workers, database]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8051:8051"]
    environment:
      <<: *environment
      WHOSIN_NAMES: library
      WHOSIN_ADMIN_KEY: ${WHOSIN_ADMIN_KEY:?make one with `openssl rand -hex 32`}
      WHOSIN_DATABASE: postgresql://whosin@postgres/whosin
      PGPASSWORD: ${POSTGRES_PASSWORD:?make one with `openssl rand -hex 32`}
      WHOSIN_WORKERS: >-
        detection=grpc://detection:50051
        recognition=grpc://recognition:50051
        clothing=grpc://clothing:50051
        fusion=grpc://fusion:50051
    depends_on:
      postgres: {condition: service_healthy}
      detection: {condition: service_started}
      recognition: {condition: service_started}
      clothing: {condition: service_started}
      fusion: {condition: service_started}

  detection:
    <<: *worker
    command: [serve, --service, detection]
  recognition:
    <<: *worker
    command: [serve, --service, recognition]
  clothing:
    <<: *worker
    command: [serve, --service, clothing]
  fusion:
    <<: *worker
    command: [serve, --service, fusion]

  # The workers have no way out, so this fetches what they lack.
  models:
    <<: *whosin
    build: {context: .., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [models, /models]
    volumes: [/tmp, "${MODELS:-models}:/models"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [database]
    environment:
      POSTGRES_USER: whosin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with `openssl rand -hex 32`}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, whosin]
      interval: 2s
      retries: 30

networks:
  workers: {internal: true}
  database: {internal: true}

volumes:
  database:
  models:
