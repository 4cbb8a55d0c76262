# Needs Docker Compose 2.24 or later. .env is optional, and docs/settings.md lists what it may hold.

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Uploads wait here while they are read.
  tmpfs: ["/tmp:size=1g,mode=1777"]
  logging: { driver: local }

x-bayesd: &bayesd
  <<: *confined
  build: .
  # The key comes only from this file. Named under `environment`, the shell's value would win.
  env_file: [{ path: .env, required: false }]
  environment:
    BAYESD_COMMAND: docker compose exec bayesd bayesd
    BAYESD_HOST: 0.0.0.0
    BAYESD_PORT: "8000"
    # PostgreSQL asks for no password on its Unix socket, which only these containers can reach.
    DATABASE_URL: postgresql://bayesd@/bayesd?host=/run/postgresql
  volumes: ["socket:/run/postgresql:ro"]
  networks:
    default: { aliases: [backends] }
  depends_on:
    postgres: { condition: service_healthy }
  # Longer than the 60 seconds that running requests get to finish.
  stop_grace_period: 70s

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    # Enough for the replicas profile as it comes: see "Connections" in docs/scaling.md.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: bayesd
      # Over the network it does ask for one. A new database gets a random one that nobody knows.
      POSTGRES_PASSWORD_FILE: /proc/sys/kernel/random/uuid
    volumes: ["postgres:/var/lib/postgresql", "socket:/var/run/postgresql"]
    shm_size: 256m
    logging: { driver: local }
    healthcheck:
      # Over TCP, because the server that sets up a new volume already answers on the socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, bayesd]
      interval: 3s
      start_period: 60s

  bayesd:
    <<: *bayesd
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:${PUBLISH_PORT:-8000}:8000"]

  replica:
    <<: *bayesd
    profiles: [replicas]
    deploy:
      replicas: ${EXTRA_REPLICAS:-2}

  proxy:
    <<: *confined
    profiles: [replicas]
    image: nginx:1.28-alpine
    user: nginx
    entrypoint: [nginx, -e, stderr, -g, "daemon off;"]
    volumes: ["./deploy/nginx.conf:/etc/nginx/nginx.conf:ro"]
    ports: ["${PUBLISH_ADDRESS:-127.0.0.1}:${PROXY_PORT:-8080}:8080"]
    depends_on:
      bayesd: { condition: service_healthy }
    stop_grace_period: 70s

volumes:
  postgres:
  socket:
