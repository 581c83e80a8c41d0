"""Small Laravel apps, and a deployment of them, that a test writes out in place."""

import json
import shlex
from textwrap import dedent

from tests.support import engine

VARIABLES = {
    "APP_ENV": "production",
    "DB_CONNECTION": "pgsql",
    "DB_URL": "postgres://db:5432/shop",
    "REDIS_URL": "redis://cache:6379",
    "QUEUE_CONNECTION": "redis",
    "CACHE_STORE": "redis",
}
DOCKERFILE = "FROM serversideup/php:8.4-fpm-nginx\nCOPY . .\n"


def php(code):
    return f"<?php\n{dedent(code)}\n"


def config(name, array):
    return {f"config/{name}.php": php(f"return {array};")}


def redis_queue(settings):
    connection = f"['driver' => 'redis', 'queue' => 'default', {settings}]"
    return config("queue", f"['default' => 'redis', 'connections' => ['redis' => {connection}]]")


def job(name, body="", heading="implements ShouldQueue", kind="class"):
    imports = "use Illuminate\\Contracts\\Queue\\ShouldQueue;\n" if "ShouldQueue" in heading else ""
    return {f"app/Jobs/{name}.php": php(f"namespace App\\Jobs;\n{imports}{kind} {name} {heading} {{\n{body}\n}}")}


def console(code):
    return {"routes/console.php": php(f"use Illuminate\\Support\\Facades\\Schedule;\n{dedent(code)}")}


def deployment(commands, variables=None, files=None, version="v12.41.1", dockerfile=DOCKERFILE):
    """One service with a process for each command. With no `files`, the config comes alone.

    A command that starts with a program's name runs as written, and any other through artisan. A variable that is
    None is left out.
    """
    commands = {"worker": commands} if isinstance(commands, str) else commands
    source = 'image = "serversideup/php:8.4-fpm-nginx"'
    if files is not None:
        source = 'git.url = "https://git.example.com/shop.git"\ngit.branch = "main"\nbuild.type = "dockerfile"'
    lines = ["schema = 1", 'server = "app-1"', "[services.shop]", source, "port = 8080", "[services.shop.variables]"]
    lines += (f"{name} = {json.dumps(value)}" for name, value in (VARIABLES | (variables or {})).items() if value)
    for name, command in commands.items():
        argv = shlex.split(command)
        argv = argv if argv[0] in ("php", "node", "bun", "./artisan", "./run") else ["php", "artisan", *argv]
        lines += [f"[services.shop.processes.{name}]", f"command = {json.dumps(argv)}"]
        lines += ["port = 13714"] if name == "ssr" else []
    tree = {"services.toml": "\n".join(lines)}
    if files is None:
        return tree
    lock = json.dumps({"packages": [{"name": "laravel/framework", "version": version}]})
    return tree | {"Dockerfile": dockerfile, "composer.lock": lock} | files


def workload(tree, process="worker", **options):
    (found,) = (workload for workload in engine.read(tree, **options).workloads if workload.process.name == process)
    return found


def program(tree, process="worker", **options):
    (path,) = workload(tree, process, **options).programs
    return path.program


def questions(tree, **options):
    return [question["id"] for question in engine.review(tree, **options)["questions"] if not question["answered"]]
