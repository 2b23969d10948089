# Three nodes on one PostgreSQL, with media in the database; add ZAPFLOW_S3 for a bucket.
# Put PROJECT, ZAPFLOW_TOKEN and POSTGRES_PASSWORD in a .env beside this file. Any of the three ports answers any call.
name: zapflow-cluster

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    db: {condition: service_healthy}
  environment:
    ZAPFLOW_TOKEN: ${ZAPFLOW_TOKEN:?choose an admin token}
    ZAPFLOW_DATABASE: postgres://zapflow@db/zapflow
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
  volumes:
    - ${PROJECT:?set PROJECT to the folder that has flows.yaml}:/config:ro

services:
  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: zapflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, zapflow]
      interval: 2s
  node1: {<<: *node, ports: ["127.0.0.1:8081:8080"]}
  node2: {<<: *node, ports: ["127.0.0.1:8082:8080"]}
  node3: {<<: *node, ports: ["127.0.0.1:8083:8080"]}

volumes:
  database:
