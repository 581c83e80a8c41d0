"""Kamal, Fly.io, Heroku, Render, Amazon ECS and systemd."""

from nebula_review.engine.citations import Basis, Repository, Source

KAMAL = Repository("basecamp/kamal", "eee0083b38661c3707c6b6052cc89e85038a096c", "Kamal 2.12")
OLD_KAMAL = Repository("basecamp/kamal", "21d7d6d79c919a4443cf33b19fce32abb36d7b8f", "Kamal 1.9")
PROXY = Repository("basecamp/kamal-proxy", "d9290676fa1264ce5235fe6444acfef8f7015c5f", "Kamal 2")
FLY = Repository("superfly/docs", "5c22c8cece71e1cf83fab3189c9f7301573f4d6e", "Fly Machines")
FLYCTL = Repository("superfly/flyctl", "ad0172face303b77584eea95b46fa3ddc61d5ddd", "Fly Machines")
RENDER = Repository("render-oss/skills", "3f2aa30eaadc1c2cc6bb402f8eee93f7db844218", "Render")
ECS = Repository("awsdocs/amazon-ecs-developer-guide", "49232cf2ab3bbe78781a45fb1a4c4cf7eee8790a", "Amazon ECS")
AWS_SDK = Repository("aws/aws-sdk-go-v2", "0097c82b9d2202c27ae799837f495fe7d7759422", "Amazon ECS")
SYSTEMD = Repository("systemd/systemd-stable", "e8dc52766e1fdb4f8c09c3ab654d1270e1090c8d", "systemd 252")
_ROLE = "lib/kamal/configuration/role.rb"


def _fly(claim: str, lines: str) -> Source:
    return FLY.cite(claim, "reference/configuration.html.markerb", lines, "docs")


def _heroku(claim: str, article: str, basis: Basis = "docs") -> Source:
    return Source(
        claim, f"https://devcenter.heroku.com/articles/{article}", f"Heroku Dev Center · {article}", basis, "Heroku"
    )


def _render(claim: str, path: str, lines: str) -> Source:
    return RENDER.cite(claim, f"skills/render-{path}.md", lines, "docs")


def _ecs(claim: str, page: str = "task_definition_parameters", lines: str = "") -> Source:
    return ECS.cite(claim, f"doc_source/{page}.md", lines, "docs")


def _systemd(claim: str, page: str, lines: str) -> Source:
    return SYSTEMD.cite(claim, f"man/{page}.xml", lines, "docs")


SOURCES = {
    "kamal.roles": KAMAL.cite(
        "A role has one container on each host. The primary role is proxied unless it says otherwise.", _ROLE, "167-210"
    ),
    "kamal.run": KAMAL.cite(
        "A role's `options` become flags of `docker run`, and `cmd` its command. It restarts unless stopped.",
        "lib/kamal/commands/app.rb",
        "16-35",
    ),
    "kamal.grace": KAMAL.cite(
        "A role gets its `stop_timeout`. Without one it gets `drain_timeout`, or Docker's 10 s if it is proxied.",
        _ROLE,
        "82-91",
    ),
    "kamal.old_grace": OLD_KAMAL.cite(
        "Every role is stopped with `stop_wait_time`, or else with Docker's own timeout.",
        "lib/kamal/commands/app.rb",
        "42-44",
    ),
    "kamal.order": KAMAL.cite(
        "Every role starts its new container, waits for it, and then stops the old. Other roles wait for the primary.",
        "lib/kamal/cli/app/boot.rb",
        "14-32",
    ),
    "kamal.health": KAMAL.cite(
        "A container with no proxy must become healthy, or keep running for `readiness_delay`.",
        "lib/kamal/cli/healthcheck/poller.rb",
        "4-23",
    ),
    "kamal.traffic": PROXY.cite(
        "The proxy switches over, and waits up to `drain_timeout` for the old container's requests.",
        "internal/server/router.go",
        "119-142",
    ),
    "kamal.variables": KAMAL.cite(
        "A role's variables are laid over the app's, and a host's tags over those.", _ROLE, "93-100"
    ),
    "kamal.hooks": KAMAL.cite(
        "The `pre-deploy` hook runs before any container boots, and `post-deploy` after all have.",
        "lib/kamal/cli/main.rb",
        "34-52",
    ),
    "kamal.boot_hooks": KAMAL.cite(
        "The `pre-app-boot` hook runs before each group of hosts boots, and `post-app-boot` after it.",
        "lib/kamal/cli/app.rb",
        "22-32",
    ),
    "kamal.exec": KAMAL.cite(
        "`kamal app exec` runs its command on the hosts of every role.", "lib/kamal/cli/app.rb", "154-157"
    ),
    "kamal.accessories": KAMAL.cite(
        "`kamal accessory reboot` stops the container before it boots the next.", "lib/kamal/cli/accessory.rb", "77-88"
    ),
    "fly.signal": _fly("The stop signal is SIGINT unless `kill_signal` names another.", "53-61"),
    "fly.grace": _fly("`kill_timeout` is 5 s by default and at most 300 s, and is best effort.", "63-89"),
    "fly.init": FLY.cite(
        "Fly's own init is PID 1 of a Machine.", "app-guides/multiple-processes.html.md", "216", "docs"
    ),
    "fly.command": FLYCTL.cite(
        "A process group's command is split into words, and gets no shell.",
        "internal/appconfig/processgroups.go",
        "216-230",
    ),
    "fly.experimental": _fly("`cmd` and `entrypoint` replace the image's, and `exec` replaces both.", "1258-1279"),
    "fly.variables": _fly("A secret beats a variable of the same name in `[env]`.", "316-320"),
    "fly.release": _fly(
        "`release_command` runs once, with no volume, before any Machine changes. A failure stops the deploy.",
        "205-241",
    ),
    "fly.order": _fly(
        "`rolling` takes each Machine down and replaces it. `canary` and `bluegreen` boot new Machines first.",
        "255-292",
    ),
    "fly.replicas": FLY.cite(
        "A first deploy starts two Machines for a group with a service and no volume, and else one.",
        "apps/app-availability.html.markerb",
        "54-58",
        "docs",
    ),
    "fly.restart": _fly("The default policy, `on-failure`, leaves a Machine down after exit 0.", "1007-1022"),
    "fly.autostop": FLY.cite(
        "The proxy stops a Machine that gets no requests, whatever work it holds.",
        "blueprints/long-running-tasks.html.md",
        "17-35",
        "docs",
    ),
    "heroku.stop": _heroku("Every process in a dyno gets SIGTERM, and SIGKILL 30 s later.", "dyno-shutdown-behavior"),
    "heroku.order": _heroku(
        "New dynos start once the old ones are signalled, so a program that exits on SIGTERM never runs twice.",
        "dyno-shutdown-behavior",
        "derived",
    ),
    "heroku.restart": _heroku("A dyno is restarted when its command exits.", "dyno-restarts"),
    "heroku.procfile": _heroku("A Procfile gives the command of each process type, such as `web`.", "release-phase"),
    "heroku.release": _heroku(
        "The `release` process runs in a one-off dyno, and a failure stops the release.", "release-phase"
    ),
    "heroku.manifest": _heroku(
        "`heroku.yml` names a Dockerfile for a process, and a command that replaces its `CMD`.",
        "build-docker-images-heroku-yml",
    ),
    "heroku.app_json": _heroku(
        "`app.json` declares the variables, add-ons and dynos that an app is set up with.", "app-json-schema"
    ),
    "render.grace": _render(
        "SIGKILL follows SIGTERM after `maxShutdownDelaySeconds`: 30 by default, and 1 to 300.",
        "background-workers/references/graceful-shutdown",
        "5-11",
    ),
    "render.order": Source(
        "Web, private and worker services start the new instance first. The old gets SIGTERM 60 s after traffic moves.",
        "https://render.com/articles/how-render-handles-zero-downtime-deploys",
        "Render · How Render handles zero-downtime deploys",
        "docs",
        "Render",
    ),
    "render.disk": _render(
        "A service with a disk has one instance, which stops before the next starts.", "disks/SKILL", "39-41"
    ),
    "render.cron": _render("A cron job has at most one run at a time.", "cron-jobs/SKILL", "44"),
    "render.types": _render(
        "A service is a web or private service, a worker, a cron job or a Key Value store.", "blueprints/SKILL", "81-97"
    ),
    "render.docker": _render("`dockerCommand` replaces the image's `CMD`.", "docker/SKILL", "42-47"),
    "render.instances": _render("Autoscaling takes precedence over `numInstances`.", "scaling/SKILL", "108"),
    "render.predeploy": _render(
        "`preDeployCommand` runs in the new image before traffic moves, and a failure cancels the deploy.",
        "web-services/references/deploy-lifecycle",
        "13-17",
    ),
    "render.variables": _render(
        "A variable is a value, a group's, or a property of a database or another service.",
        "blueprints/SKILL",
        "99-125",
    ),
    "render.keyvalue": _render(
        "A Key Value store that holds a job queue needs `noeviction`.", "keyvalue/SKILL", "63-71"
    ),
    "render.eviction": Source(
        "A Key Value store's `maxmemoryPolicy` is `allkeys-lru` by default.",
        "https://render.com/docs/blueprint-spec",
        "Render · Blueprint YAML Reference",
        "docs",
        "Render",
    ),
    "render.free": _render(
        "A free web service spins down after 15 minutes without requests.",
        "deploy/references/configuration-guide",
        "314",
    ),
    "ecs.grace": AWS_SDK.cite(
        "A container is killed after its `stopTimeout`: 30 s by default, and 2 to 120 s on Fargate.",
        "service/ecs/types/types.go",
        basis="docs",
    ),
    "ecs.order": _ecs(
        "A deploy keeps the number of tasks between `minimumHealthyPercent` and `maximumPercent` of the desired count.",
        "deployment-type-ecs",
        "3-10",
    ),
    "ecs.service": _ecs(
        "A service keeps its desired number of tasks, and replaces one that stops.", "ecs_services", "3"
    ),
    "ecs.command": _ecs("`command` and `entryPoint` are handed to Docker as they are."),
    "ecs.variables": _ecs("A container gets its variables from `environment`, `environmentFiles` and `secrets`."),
    "ecs.health": _ecs("ECS watches only the health check in the task definition, and not the image's."),
    "systemd.kill": _systemd(
        "`KillSignal` goes to every process of the unit. With `KillMode=mixed`, only the main process gets it.",
        "systemd.kill",
        "63-110",
    ),
    "systemd.grace": _systemd(
        "`ExecStop` runs first. After the signal, a unit has `TimeoutStopSec` before it is killed.",
        "systemd.service",
        "619-634",
    ),
    "systemd.default_grace": _systemd(
        "A unit has 90 s to stop, unless the host sets `DefaultTimeoutStopSec`.", "systemd-system.conf", "348-367"
    ),
    "systemd.order": _systemd("`restart` stops a unit and then starts it.", "systemctl", "430-434"),
    "systemd.restart": _systemd(
        "`Restart` is `no` by default, and `on-failure` does not restart after exit 0.", "systemd.service", "782-811"
    ),
    "systemd.command": _systemd(
        "A command gets no shell. `$NAME` expands to words, and `${NAME}` to one.", "systemd.service", "1189-1214"
    ),
    "systemd.variables": _systemd("`EnvironmentFile` beats `Environment`.", "systemd.exec", "2588-2590"),
    "systemd.timer": _systemd("A timer leaves its service alone if that is still running.", "systemd.timer", "50-51"),
}
