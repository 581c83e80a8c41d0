"""Files with a `§` wherever a secret could stand. None has a name or a shape that a list of credentials would know."""

import re
import string
from itertools import count
from random import Random

PLACE = "§"

APP = {
    "compose.yaml": """\
x-login: &login §
services:
  worker:
    build:
      context: .
      args:
        COMPOSER_LOGIN: §
    command: sh -c "./notify --to ops §; php artisan queue:work --timeout=300"
    env_file: .env
    environment:
      DBPASS: §
      PGPASS: "§"
      ADMINPWD: '§'
      DB_PASS_PROD: §
      JWTKEY: §  # was ADMINPWD=§
      REPORTS: Server=db;User Id=sa;Pwd=§;
      DB_CONNECTION_OLD: Server=db;Pwd=§
      MAILER_LOGIN: *login
      partner: §
      PARTNER_CODE: ${PARTNER_CODE:-§}
      FEED: https://feed.example.com/v1?code=§
      BLOB: |
        §
        §
      FOLDED: first
        §
      JAVA_OPTS: -Xmx1g -Dpartner=§
      # OLD_PARTNER: §
      QUEUE_CONNECTION: redis
    healthcheck:
      test: curl -f --user probe:§ http://status.example.internal/
    stop_grace_period: 30s
  mailer:
    image: acme/mailer
    command: sh -c "unlock --as § && celery -A mill worker --time-limit=300"
    environment:
      UNLOCK_CODE: §
    stop_grace_period: 30s
  backup:
    image: mongo:7
    command: mongodump -h mongo.example.internal -u root -p § --archive=/backups/all
    environment:
      - UNLOCK=§
      - "PHRASE=§ §"
      # - OLD=§
    labels:
      - traefik.http.middlewares.a.basicauth.users=admin:§
  accounts:
    image: rabbitmq:3.13
    command: ["rabbitmqctl", "add_user", "mill", "§"]
    environment: {A: §, B: "§"}
  grants:
    image: mysql:8
    entrypoint:
      - mysql
      - -e
      - CREATE USER a IDENTIFIED BY '§'
  sync:
    image: acme/sync
    # command: sync --peer § --once
    command:
      - sync
      - --peer
      - §
      - --login=§
      - -p§
  users:
    build: .
    command: php artisan user:create ops §
  cron:
    build: .
    command: supercronic /var/www/html/crontab
  supervised:
    build: .
    command: supervisord -c /var/www/html/supervisord.conf
  scheduler:
    build: .
    command: php artisan schedule:work
""",
    ".env": """\
APP_ENV=production
DBPASS2=§
export PARTNER=§
QUOTED="§ §"
SINGLE='§'
lower_case=§
SPACED=§ §
# RETIRED=§
WEBHOOK=https://example.com/in?id=§
SMTP_LOGIN=§ # rotated
""",
    "Dockerfile": """\
FROM php:8.4-cli
ARG PARTNER=§
ENV A=§ \\
    B="§ §"
ENV LEGACY §
# ENV RETIRED=§
RUN composer config http-basic.nova.laravel.com me@example.com §
RUN echo "app:§" | chpasswd
RUN ["htpasswd", "-b", "/etc/users", "admin", "§"]
RUN curl -H "X-Api: §" https://example.com/a -o /tmp/a
WORKDIR /var/www/html
COPY . .
HEALTHCHECK CMD probe --as § || exit 1
ENTRYPOINT ["./start.sh"]
""",
    "start.sh": """\
#!/bin/sh
set -e
PARTNER=§
export OTHER="§" THIRD='§'
: "${FALLBACK:=§}"
ldapwhoami -D cn=admin -w §
echo § | docker login --password-stdin
sqlcmd -S db -U sa -P '§' -Q "SELECT 1"
mc alias set s3 https://s3.example.com access §
# mongorestore -u root -p §
if [ -n "$A" ]; then UNLOCK=§ ./unlock; fi
result=$(vault login §)
exec "$@"
""",
    "crontab": "PARTNER=§\n0 3 * * * backup --to s3 §\n*/5 * * * * curl -u a:§ https://example.com\n",
    "supervisord.conf": """\
[supervisord]
nodaemon=true
[inet_http_server]
adminpwd = §
[program:relay]
command=relay --peer § §
environment=A="§",B=§
;environment=OLD="§"
""",
    "artisan": "#!/usr/bin/env php\n<?php\n",
    "composer.lock": '{"packages": [{"name": "laravel/framework", "version": "v12.41.0"}]}',
    "config/queue.php": """\
<?php
return [
    'default' => env('QUEUE_CONNECTION', 'redis'),
    'connections' => [
        'redis' => ['driver' => 'redis', 'retry_after' => 90, 'dbpass' => '§'],
        'sqs' => [
            'password' =>
                '§',
            'partner' => env('PARTNER_ID', '§'),
            // 'adminpwd' => '§',
            'dsn' => 'Server=db;Pwd=§',
        ],
    ],
];
""",
    "routes/console.php": """\
<?php
use Illuminate\\Support\\Facades\\Schedule;
Schedule::exec('mongodump -u root -p §')->daily();
define('PARTNER', '§');
$link = new PDO($dsn, 'root', '§');
DB::statement("ALTER USER a IDENTIFIED BY '§'");
""",
}

OTHER_FORMATS = {
    "services.toml": """\
schema = 1
[services.shop.variables]
DBPASS = "§"
partner = '§'
NESTED = { value = "§", scope = "both" }
LONG = '''
§'''
# RETIRED = "§"
[services.shop.variables.BELOW]
value = "§"
[services.shop.processes.sync]
command = [
  "sync",
  "--peer", "§",  # OLD=§
]
""",
    "app.yaml": """\
services:
- name: web
  run_command: |
    unlock §
    exec gunicorn shop.wsgi
  envs:
  - key: PARTNER
    scope: RUN_TIME
    value: §
  - value: §
    key: AFTER
  # - key: DB_PASSWORD
  #   value: §
""",
    "k8s.yaml": """\
kind: Deployment
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"spec":{"env":[{"name":"A_HOST","value":"§"}]}}
spec:
  containers:
    - name: app
      command: [sync]
      args: ["§", --peer, §]
      env:
        - name: PARTNER
          value: "§"
        - {name: FLOW, value: §}
        - name: BELOW
          value:
            §
---
data:
  host: §
kind: Secret
stringData:
  config.yaml: |
    queue: §
---
kind: ConfigMap
data:
  partner: §
  start.sh: |
    unlock §
""",
    "kustomization.yaml": "secretGenerator:\n- name: db\n  literals:\n  - username=§\n  - DB_HOST=§\n",
    "chart/values-prod.yaml": """\
smtp:
  login: §
partnerCode: '§'
extraEnv:
  - name: A
    value: §
list:
  - §
""",
    "task.json": """\
{"containerDefinitions": [{"name": "app", "command": ["sync", "-p", "§"],
  "environment": [{"name":"PARTNER","value":"§"}, {
     "value": "§",
     "name": "OTHER"
  }]}]}
""",
    "render.yaml": """\
services:
  - type: worker
    startCommand: sync §
    envVars:
      - key: A
        value: §
""",
    "fly.toml": '[env]\n  PARTNER = "§"\n  lower = "§"\n[processes]\n  sync = "sync --peer §"\n',
    "config/deploy.yml": "env:\n  clear:\n    PARTNER: §\n    lower: §\nservers:\n  job:\n    cmd: bin/sync §\n",
    "app.service": '[Service]\nEnvironment=A=§ "B=§ §"\nEnvironment="c=§"\nExecStart=/usr/bin/sync \\\n  --peer §\n',
    "Procfile": "sync: A=§ bin/sync --peer §\n# old: bin/sync --peer §\n",
    "app.json": """\
{
 "env": {
  "A": {"description": "a", "value": "§"},
  "B": "§"
 },
 "scripts": {"postdeploy": "seed §"}
}
""",
    "prod.vars": "# Production\nlower.case=§\n",
    "sync.sh": "smbclient //nas/share -U alice%§\nlftp -u alice,§ example.com\n",
    "users.yaml": "command: alice:§:1001\n",
    "templates/values.yaml": 'account: {{ default "§" .Values.account }}\n',
    "calls.rb": 'request.basic_auth "ops", "§"\nconfig.secret_key_base = %q(§)\nHttp.withToken("§")\nStripe("§")\n',
    "checks.php": """\
<?php
if ($password === '§' || $request->token != '§') {}
$user->update(['login' => Hash::make('§')]);
$sum = hash_hmac($algorithm, $body, '§');
$password = trim('§');
""",
    "checks.py": 'jwt.encode(claims, "§")\nusers.create_superuser(name, email, "§")\ncompare_digest(given, "§")\n',
    "settings.py": """\
PARTNER = "§"
OTHER = os.environ.get("OTHER", "§")
DATABASES = {"default": {"dbpass": "§"}}
session.auth = ("admin", "§")
smtp.login("ops", "§")
ADMINPWD = (
    "§"
    "§"
)
# RETIRED = "§"
""",
    "config/puma.rb": 'PARTNER = "§".freeze\nENV["A"] ||= "§"\nb = ENV.fetch("B") { "§" }\nconnect(dbpass: \'§\')\n',
    "server.js": "const PARTNER = `§`;\nconst a = process.env.OTHER || '§';\nconst o = { jwtKey:\n  \"§\" };\n",
}


def planted(files, seed, alphabet=string.ascii_lowercase):
    """The files with a different secret in each place, and the line that each secret stands on."""
    pick, lines, serial = Random(seed), {}, count()

    def plant(path, line):
        def secret(_):
            text = "zq" + "".join(pick.choices(alphabet, k=pick.randint(8, 14)))
            lines[text] = f"{path}: {line.strip()} ({next(serial)})"
            return text

        return re.sub(PLACE, secret, line)

    return {path: "".join(plant(path, line) for line in text.splitlines(True)) for path, text in files.items()}, lines


def readable(secrets, text):
    """The lines whose secrets can be read in this text."""
    return [line for secret, line in secrets.items() if secret in text]
