# Two servers on one PostgreSQL, reachable only from this machine. docs/deployment.md has the commands.
x-server: &server
  build: &build
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    TRILHA_POSTGRES_URL: postgres://trilha_server@postgres/trilha?sslmode=disable
    PGPASSWORD: ${TRILHA_SERVER_PASSWORD:?set it in deploy/.env}
    # The ports are published on loopback only. Put TLS in front before publishing them further.
    TRILHA_BEHIND_TLS_PROXY: "true"
  volumes:
    - keys:/var/lib/trilha
  depends_on:
    setup:
      condition: service_completed_successfully
  cap_drop: [ALL]
  stop_grace_period: 40s
  restart: on-failure

services:
  postgres:
    image: postgres:18
    environment:
      POSTGRES_DB: trilha
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
      TRILHA_SERVER_PASSWORD: ${TRILHA_SERVER_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql
      - ./server-role.sql:/docker-entrypoint-initdb.d/server-role.sql:ro
    healthcheck:
      # Over TCP, since the image's first, temporary server has only a socket.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 2s
      retries: 30
    restart: unless-stopped

  setup:
    build: *build
    command: [postgres, setup, "postgres://postgres@postgres/trilha?sslmode=disable"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    depends_on:
      postgres:
        condition: service_healthy

  trilha:
    <<: *server
    ports: ["127.0.0.1:7420:7420"]

  trilha-2:
    <<: *server
    ports: ["127.0.0.1:7421:7420"]

volumes:
  database:
  keys:
