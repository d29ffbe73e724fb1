# A Flink cluster whose task manager has Tiebeam as a sidecar. See docs/container.md.
name: tiebeam-flink

# Beam's connections to workers take direct memory, of which Flink gives tasks none by default.
x-flink: &flink
  image: flink:1.20
  environment:
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      taskmanager.numberOfTaskSlots: 2
      taskmanager.memory.process.size: 4g
      taskmanager.memory.task.off-heap.size: 512m

services:
  jobmanager:
    <<: *flink
    command: jobmanager
    ports: ["127.0.0.1:8081:8081"]

  jobserver:
    image: apache/beam_flink1.20_job_server:2.77.0
    command: ["--flink-master=jobmanager:8081"]
    depends_on: [jobmanager]
    ports: ["127.0.0.1:8098:8098", "127.0.0.1:8099:8099"]
    volumes: ["artifacts:/tmp/beam-artifact-staging"]

  taskmanager:
    <<: *flink
    command: taskmanager
    depends_on: [jobmanager]
    volumes: ["artifacts:/tmp/beam-artifact-staging"]

  # Flink and its workers dial each other on localhost, so both sidecars share its network.
  tiebeam:
    image: tiebeam
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command:
      - serve
      - --pool-listen=127.0.0.1:8198
      - --pool-token-file=/run/secrets/token
      - --allow-user=9999 # Flink's user, in its image.
    network_mode: service:taskmanager
    secrets: [token]
    volumes:
      # A job's paths are absolute, so the folder has the same one here.
      - "${DATA:?set DATA to the absolute path of a folder}:${DATA}"
      # Not a tmpfs: a step spills here in order to free memory.
      - spill:/tmp
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s

  # For the pipeline's steps in Python.
  python:
    image: apache/beam_python3.11_sdk:2.77.0
    command: ["--worker_pool"]
    network_mode: service:taskmanager

secrets:
  token:
    file: ${TOKEN_FILE:?set TOKEN_FILE to the absolute path of the pool token}

volumes:
  artifacts:
  spill:
