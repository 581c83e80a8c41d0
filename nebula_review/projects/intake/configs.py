"""Which files of an upload are its configs, going by the sender, the last revision and a search of the folder."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from nebula_review.engine import (
    PRODUCTION_NAMES,
    TEAM_FILE_NAME,
    Candidate,
    ConfigFile,
    ConfigPath,
    Likelihood,
    Search,
    any_config,
    environment_of,
    has_usual_name,
    is_overlay,
    listed,
    platform_of,
)
from nebula_review.projects.intake.contents import ChoiceNeededError, Contents, UploadError, as_lines
from nebula_review.projects.intake.tree import UploadTree

CONFIG_SUFFIXES = (".toml", ".yaml", ".yml")
MAX_CHOICES = 10
_APP_SUFFIXES = (".conf", ".ini", ".js", ".lock", ".php", ".py", ".rb", ".sh")
_APP_NAMES = (
    ".env",
    "Dockerfile",
    "Gemfile",
    "composer.",
    "crontab",
    "package",
    "pyproject.",
    "sidekiq.",
    TEAM_FILE_NAME,
)


def pasted_name(data: bytes, earlier: Sequence[ConfigFile]) -> str:
    """Pasted text takes the name of the config that it replaces, or else the platform's usual name."""
    pasted = ConfigFile("", data)
    platform = platform_of(pasted)
    if platform is None:
        raise UploadError(
            f"The pasted text is not {any_config()}. "
            "A fragment needs its heading, such as `[services.shop]` or `services:`."
        )
    alike = [config for config in earlier if platform_of(config) == platform]
    if not alike:
        return posixpath.basename(platform.usual_names[0])
    base, *overlays = list(filter(_is_production, alike)) or alike[:1]
    if not is_overlay(pasted, base):
        return base.name
    stem, suffix = posixpath.splitext(base.name)
    return overlays[-1].name if overlays else f"{stem}.override{suffix}"


def among_single_files(files: Mapping[str, bytes]) -> list[str]:
    """In the order to merge them. With no better one, a file counts by its suffix, so that its fault is reported."""
    names = [name for name in files if not name.startswith(_APP_NAMES) and not name.endswith(_APP_SUFFIXES)]
    detected = {name: platform_of(ConfigFile(name, files[name])) for name in names}
    # A Procfile or a unit beside another platform's config is one of the app's files.
    platforms = {name: platform for name, platform in detected.items() if platform or has_usual_name(name)}
    first = min(filter(None, platforms.values()), key=lambda platform: platform.rank, default=None)
    found = [name for name, platform in platforms.items() if platform is None or platform is first]
    found = found or [name for name in names if name.lower().endswith(CONFIG_SUFFIXES)]
    return sorted(found, key=lambda name: (not has_usual_name(name), name.count("."), ".override." not in name))


class Chooser(NamedTuple):
    tree: UploadTree
    sent: Sequence[ConfigFile]  # pasted, or as single files
    search: Search  # of the folders that were sent
    is_whole: bool  # those folders are the whole app
    earlier: Contents

    def choose(self, said: Sequence[tuple[str | None, str]]) -> list[ConfigFile]:
        places = {posixpath.basename(config.name): config.name for config in self.sent}
        named = self._load(ConfigPath(places.get(path, path), environment) for environment, path in said)
        if any(config.environment is None for config in named):
            return named

        current = self.earlier.configs or self._load(self.search.chosen.configs if self.search.chosen else ())
        sent = _without(named, self.sent)
        # Merged into production, `compose.staging.yaml` would hide production's faults behind staging's values.
        others = [
            config._replace(environment=name)
            for config in _without(current, sent)
            if (name := environment_of(posixpath.basename(config.name)))
        ]
        if current or len(others) < len(sent):  # alone, it is the file to review
            named += others
            sent = _without(others, sent)
        new = _without(current, sent)
        base = max(current, key=_is_production, default=None)
        if all(base and is_overlay(config, base) for config in new):
            found = _without(new, self._load(self._kept(is_resent=sent != new))) + new
        else:
            found = sent + self._other_environments(sent)
        return _without(named, found) + named

    def _other_environments(self, sent: Sequence[ConfigFile]) -> list[ConfigFile]:
        """Other environments keep their configs when production's is replaced, unless the platform has changed."""
        others = [config for config in _without(sent, self.earlier.configs) if not _is_production(config)]
        platform = platform_of(sent[0]) if others else None
        return self._load(_paths(config for config in others if platform_of(config) == platform))

    def _kept(self, *, is_resent: bool) -> Sequence[ConfigPath]:
        """The configs that no single file replaces."""
        before = _paths(self.earlier.configs)
        if not before:
            if self.search.candidates and not self.search.chosen:
                raise _which("We cannot tell which config is production's", self.search.candidates)
            return self.search.chosen.configs if self.search.chosen else ()
        if self.is_whole and any(config.path in self.tree.files for config in before):
            # The folder is where the configs live, so one that it no longer holds is gone.
            held = {*self.tree.files, *(config.name for config in self.sent)}
            return self._with_new_files([config for config in before if config.path in held])
        return self._moved(before) if self.is_whole and not is_resent else before

    def _with_new_files(self, before: Sequence[ConfigPath]) -> Sequence[ConfigPath]:
        """A config that the folder has gained counts, unless the earlier ones are not what a search would take."""
        chosen = self.search.chosen
        known = {*(config.path for config in before), *(file["path"] for file in self.earlier.left_out)}
        if chosen is None or known.issuperset(chosen.paths):
            return before
        rivals = self.search.candidates if chosen.likelihood is Likelihood.YES else [chosen]
        for rival in rivals:
            if rival.likelihood and {*before} <= {*rival.configs} and self._is_alike(chosen):
                return chosen.configs
        return before

    def _moved(self, before: Sequence[ConfigPath]) -> Sequence[ConfigPath]:
        """An app's folder often has a Compose file for development, which must not displace the project's config."""
        alike = [
            candidate for candidate in self.search.candidates if candidate.likelihood and self._is_alike(candidate)
        ]
        if not alike:
            return before
        last = before[0].path
        if (chosen := Search(alike).chosen) and posixpath.basename(last) in map(posixpath.basename, chosen.paths):
            return chosen.configs
        lead = f"The folder has {alike[0].paths[0]}, and the last revision's config is {last}"
        raise _which(lead, [Candidate(tuple(before), Likelihood.YES), *alike])

    def _is_alike(self, candidate: Candidate) -> bool:
        return platform_of(self._load(candidate.configs[:1])[0]) == platform_of(self.earlier.configs[0])

    def _load(self, configs: Iterable[ConfigPath]) -> list[ConfigFile]:
        return [ConfigFile(path, self._read(path), environment) for path, environment in configs]

    def _read(self, path: str) -> bytes:
        for data in (_data_of(path, self.sent), self.tree.read(path), _data_of(path, self.earlier.configs)):
            if data is not None:
                return data
        if any(file["path"] == path for file in self.earlier.left_out):
            raise UploadError(f"We kept no copy of {path}, since it was not reviewed. Drop its folder again.")
        raise UploadError(f"There is no file {path} in the upload. {self.tree.top_level()}")


def _which(lead: str, candidates: Sequence[Candidate]) -> ChoiceNeededError:
    choices = {as_lines(candidate.configs): _described(candidate.configs) for candidate in candidates[:MAX_CHOICES]}
    hint = f"Name it under Configs: {', '.join(dict.fromkeys(found.paths[0] for found in candidates[:MAX_CHOICES]))}."
    return ChoiceNeededError(f"{lead}.", hint, "deployment", choices)


def _described(configs: Collection[ConfigPath]) -> str:
    return listed(f"`{path}`" + (f" as {environment}" if environment else "") for path, environment in configs)


def _is_production(config: ConfigFile) -> bool:
    return config.environment is None or config.environment.lower() in PRODUCTION_NAMES


def _paths(configs: Iterable[ConfigFile]) -> list[ConfigPath]:
    return [ConfigPath(config.name, config.environment) for config in configs]


def _data_of(path: str, configs: Iterable[ConfigFile]) -> bytes | None:
    return next((config.data for config in configs if config.name == path), None)


def _without(named: Sequence[ConfigFile], found: Sequence[ConfigFile]) -> list[ConfigFile]:
    return [config for config in found if all(config.name != other.name for other in named)]
