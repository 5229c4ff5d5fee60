# A cluster on one machine: see docs/deployment.md. Its settings and keys come from a file named .env.
name: observable-agent

x-agent: &agent
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    OBSERVABLE_AGENT_DATABASE_URL: postgresql://agent@postgres/agent
    OBSERVABLE_AGENT_TEMPORAL_ADDRESS: temporal:7233
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  depends_on:
    postgres:
      condition: service_healthy
    temporal:
      condition: service_started

services:
  web:
    <<: *agent
    ports:
      - 127.0.0.1:7860:7860

  worker:
    <<: *agent
    command: [worker]
    healthcheck:
      disable: true  # the image's check is the web server's
    volumes:
      - models:/data
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: agent
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agent]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

  # The development server, with its state in memory. Workers rebuild its queue from PostgreSQL.
  temporal:
    image: temporalio/temporal:1.7.0
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0]
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"

volumes:
  models:
  postgres:
