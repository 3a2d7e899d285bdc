# GrainQC with PostgreSQL and Redis. Its settings and two passwords go in .env: see docs/operations.md.
# It needs Compose 2.24, for `required: false`.
name: grainqc

x-grainqc: &grainqc
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://grainqc:${POSTGRES_PASSWORD:?set it in .env}@postgres/grainqc
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    OPENCV_FOR_THREADS_NUM: "1"  # more cores are used by more workers
  volumes:
    - files:/data
  depends_on:
    prepare:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

# Each worker and the scheduler keep touching a file that is named after their machine.
x-alive: &alive
  test: ["CMD-SHELL", 'find "$$GRAINQC_HOME/alive" -name "*@$$(hostname)@*" -mmin -1 | grep -q .']
  interval: 30s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=200"]
    shm_size: 256mb
    environment:
      POSTGRES_USER: grainqc
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that creates the database listens on a socket only.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "grainqc"]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # It keeps nothing: the jobs are in the database.
    command: ["redis-server", "--save", "", "--requirepass", "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s

  prepare:
    <<: *grainqc
    command: ["grainqc", "prepare"]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *grainqc
    command: ["gunicorn", "--config", "python:grainqc.gunicorn", "--bind", "0.0.0.0:8000"]
    volumes: &with-backups  # the pages check the folder, and the training worker writes to it
      - files:/data
      - ${GRAINQC_BACKUPS:-backups}:/backups
    ports:
      - ${GRAINQC_BIND:-127.0.0.1:8000}:8000
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 15s
      start_period: 60s

  analysis:
    <<: *grainqc
    command: ["celery", "--app", "grainqc", "worker", "--queues", "analysis", "--concurrency", "1"]
    healthcheck: *alive

  training:
    <<: *grainqc
    command: ["celery", "--app", "grainqc", "worker", "--queues", "training", "--concurrency", "1"]
    volumes: *with-backups
    cpu_shares: 256  # it gives way to a waiting truck
    healthcheck: *alive

  beat:
    <<: *grainqc
    command: ["celery", "--app", "grainqc", "beat"]
    volumes:
      - files:/data
      - ${GRAINQC_WATCHED:-watched}:/watched:ro  # the scheduler reads the instruments' folders
    healthcheck: *alive

volumes:
  database:
  files:
  backups:  # on the same disk, until GRAINQC_BACKUPS names a folder
  watched:  # empty, until GRAINQC_WATCHED names a folder
