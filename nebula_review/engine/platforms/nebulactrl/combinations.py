"""Keys of one service that are each right, and that NebulaCtrl refuses together."""

import re
from collections.abc import Iterator

from nebula_review.engine.parsers.toml.fields import Field
from nebula_review.engine.platforms.nebulactrl.schema_checks import Fault


def combination_faults(service: Field) -> Iterator[Fault]:
    yield from _process_faults(service)
    for owner in (service, *service.tables("processes").values()):
        if "scale" in owner.children:
            yield from _scale_faults(service, owner)
        if "health_check" in owner.children:
            yield from _health_check_faults(owner)
        if 0 < (owner.number("memory_mb") or 0) < 6:
            yield Fault("invalid_value", owner.children["memory_mb"], "`memory_mb` must be 0, or at least 6.")
    yield from _lifetime_faults(service)
    yield from _source_faults(service)
    yield from _content_faults(service)


def scaled_by(owner: Field) -> Field | None:
    """The key that lets a service or process run more than one replica."""
    if owner.flag("scale", "autoscaling", "enabled"):
        return owner.at("scale", "autoscaling", "enabled")
    return owner.at("scale", "replicas") if (owner.number("scale", "replicas") or 1) > 1 else None


def runs_once(service: Field) -> bool:
    return bool(service.flag("one_shot") or service.at("cron"))


def _process_faults(service: Field) -> Iterator[Fault]:
    own = service.text("process_name") or "web"
    ports = {service.number("port"): own}
    for name, process in service.tables("processes").items():
        if name == own:
            message = f"`{name}` is the name of the service's own process. Rename this one, or set `process_name`."
            yield Fault("process_name_reserved", process, message)
        if "command" not in process.children or process.words("command") == ():
            yield Fault("process_command_required", process, f"The process `{name}` needs a `command`.")
        port = process.number("port")
        if port and ports.setdefault(port, name) != name:
            message = f"`{ports[port]}` already uses port {port}, and each process needs its own."
            yield Fault("process_port_conflict", process.children["port"], message)


def _scale_faults(service: Field, owner: Field) -> Iterator[Fault]:
    least, most = owner.number("scale", "autoscaling", "min"), owner.number("scale", "autoscaling", "max")
    if least and most and least > most:
        yield Fault("invalid_value", owner.table("scale", "autoscaling")["min"], "`min` must not be above `max`.")
    scaled = scaled_by(owner)
    if scaled and owner.flag("singleton"):
        message = "A singleton runs one instance, so it takes neither replicas nor autoscaling."
        yield Fault("process_singleton_scale", scaled, message)
    elif scaled and max(owner.number("scale", "replicas") or 1, most or 1) > 1:
        held = next((key for key in ("volumes", "files") if service.table(key)), None)
        if held or (service.number("port") == 0 and not service.table("processes")):
            message = f"A service with {f'`{held}`' if held else 'no port and no named processes'} runs one replica."
            yield Fault("replicas_require_stateless", scaled, message)


def _health_check_faults(owner: Field) -> Iterator[Fault]:
    kind, command = owner.text("health_check", "type"), owner.words("health_check", "command")
    if kind == "exec" and not owner.at("health_check", "command"):
        yield Fault("missing_required", owner.children["health_check"], "An `exec` health check needs `command`.")
    elif command and kind not in (None, "exec"):
        yield Fault("invalid_value", owner.table("health_check")["command"], '`command` needs `type = "exec"`.')
    elif command is not None and kind == "exec" and (len(command) < 2 or command[0] not in ("CMD", "CMD-SHELL")):
        message = "A health check's `command` is `CMD` or `CMD-SHELL`, and then what to run."
        yield Fault("invalid_value", owner.table("health_check")["command"], message)


def _lifetime_faults(service: Field) -> Iterator[Fault]:
    if runs_once(service):
        barred = ["pre_deploy", "post_deploy", "restart_policy", "tailnet", "firewall", "maintenance"]
        barred += ["port"] if service.number("port") else []
        barred += ["processes"] if service.table("processes") else []
        barred += ["tasks"] if service.at("cron") and service.table("tasks") else []
        barred += ["one_shot"] if service.flag("one_shot") is False else []
        for key in barred:
            if field := service.at(key):
                yield Fault("invalid_value", field, f"A one-shot or cron service does not take this `{key}`.")
    retries = service.at("restart_max_retries")
    if retries and service.text("restart_policy") in ("always", "never"):
        yield Fault("invalid_value", retries, '`restart_max_retries` needs `restart_policy = "on-failure"`.')
    for name, task in service.tables("tasks").items():
        if task.text("action") == "restart":
            for key in ("command", "timeout_seconds"):
                if field := task.at(key):
                    yield Fault("invalid_value", field, f"A task that restarts the service takes no `{key}`.")
        elif "command" not in task.children:
            yield Fault("missing_required", task, f"The task `{name}` needs `command`.")
    if service.flag("block_egress") and service.words("networks"):
        yield Fault(
            "egress_blocked", service.children["networks"], "A service with `block_egress` cannot join a network."
        )


def _source_faults(service: Field) -> Iterator[Fault]:
    git = service.table("git")
    if "url" in git and ("connection" in git or "repo" in git):
        yield Fault("invalid_value", git["url"], "`git` takes `url`, or `connection` and `repo`, not both.")
    elif git and not ("url" in git or {"connection", "repo"} <= git.keys()):
        yield Fault("missing_required", service.children["git"], "`git` needs `url`, or `connection` and `repo`.")
    for keys, userinfo in (
        (("git", "url"), r"https?://[^/]*@|\w+://[^/:]*:[^/]*@"),
        (("image",), r"[^/@]*:[^/@]*@.*/"),
    ):
        if (field := service.at(*keys)) and re.match(userinfo, (service.text(*keys) or "")[:512]):
            message = f"`{keys[-1]}` holds a credential. Remove it, and use a connection or registry of the dashboard."
            yield Fault("credential_in_url", field, message)
    if service.text("database", "engine") in ("redis", "mongodb") and not service.flag("database", "accept_license"):
        message = "This engine needs `accept_license = true`, because it is not under an open-source licence alone."
        yield Fault("license_not_accepted", service.children["database"], message)
    if "stack" in service.tables() and len({"compose", "compose_file"} & service.table("stack").keys()) != 1:
        code = "invalid_value" if service.at("stack", "compose") else "missing_required"
        yield Fault(code, service.children["stack"], "`stack` needs exactly one of `compose` and `compose_file`.")


def _content_faults(service: Field) -> Iterator[Fault]:
    files = service.tables("files")
    for path, file in files.items():
        if len({"content", "source"} & file.children.keys()) != 1:
            code = "invalid_value" if file.at("content") else "missing_required"
            yield Fault(code, file, f"`{path}` needs exactly one of `content` and `source`.")
    paths = [("stack", "compose_file"), ("build", "context"), ("build", "dockerfile")]
    for keys in (*paths, *(("files", path, "source") for path in files)):
        if (field := service.at(*keys)) and re.search(r"^/|(^|/)\.\.(/|$)", service.text(*keys) or ""):
            yield Fault("path_escape", field, f"`{keys[-1]}` must be a relative path with no `..` in it.")
    if "image" in service.children:
        for name, entry in service.tables("variables").items():
            if entry.text("scope") in ("build", "both"):
                message = f"`{name}` is a build setting, and a service with `image` is not built."
                yield Fault("invalid_value", entry.children["scope"], message)
