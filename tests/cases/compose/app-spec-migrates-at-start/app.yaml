name: orchard
envs:
  - key: DB_CONNECTION
    value: pgsql
  - key: DB_URL
    value: ${db.DATABASE_URL}
  - key: AUTORUN_ENABLED
    value: "true"
services:
  - name: web
    github:
      repo: example/orchard
      branch: main
    dockerfile_path: Dockerfile
    instance_count: 2
databases:
  - name: db
    engine: PG
