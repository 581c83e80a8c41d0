"""A repository's charts, overlays and folders of manifests."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from nebula_review.engine.base.inputs import MAX_CONFIG_BYTES, Tree
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.model.deployment import PRODUCTION_NAMES
from nebula_review.engine.platforms.base import layout
from nebula_review.engine.platforms.base.layout import Candidate, ConfigPath, Likelihood, likelihood_of, side_word
from nebula_review.engine.platforms.kubernetes import is_chart, is_kustomization, is_source

_OWN_FOLDERS = ("k8s", ".k8s", "kube", "kubernetes", "manifests")
# What `sed`, `envsubst` or Jinja fills in before `kubectl apply`.
_TEMPLATE_SUFFIXES = (".j2", ".template", ".tmpl", ".tpl")
_APP_MARKERS = ("Dockerfile", "Gemfile", "artisan", "composer.json", "manage.py", "package.json", "pyproject.toml")
_RUNS_PODS = lazy_pattern(r"""\bcontainers["']?\s*:|^kind:\s*HelmRelease""", re.MULTILINE)
_OPENSHIFT_TEMPLATE = lazy_pattern(r"""(?m)^kind: *["']?Template\b""")
_WORKLOAD = lazy_pattern(r"(?m)^kind: *(Deployment|StatefulSet)\s*\n(?:apiVersion:.*\n)?metadata:.*\n((?: .*\n)+)")
_OWN_NAMES = lazy_pattern(r"(?m)^ {1,2}(name(?:space)?: *\S+)")
_MOST_ALTERNATIVES = 20
_LISTED = lazy_pattern(r"""(?m)^\s*-\s+["']?([\w.][\w./-]*)""")


class Layout(layout.Layout):
    suffixes = (".json", ".yaml", ".yml", *_TEMPLATE_SUFFIXES)

    def may_be_config(self, path: str) -> bool:
        if path.endswith((".json", *_TEMPLATE_SUFFIXES)):
            return not set(_OWN_FOLDERS).isdisjoint(path.split("/"))
        return super().may_be_config(path)

    def candidates(self, texts: Mapping[str, str], tree: Tree) -> Iterator[Candidate]:
        if not texts:
            return
        paths = set(tree.paths())
        charts = [path for path in texts if is_chart(path)]
        outside = {
            path: text for path, text in texts.items() if not _lies_in(path, charts, ("templates/", "charts/", "crds/"))
        }
        kustomizations = {path: text for path, text in outside.items() if is_kustomization(path)}
        manifests = {
            path: text
            for path, text in outside.items()
            if not (is_chart(path) or _lies_in(path, kustomizations) or _is_template_of_another(path, texts))
        }
        definitions = [path for path, text in manifests.items() if _is_mass_of_definitions(path, text, tree)]
        found = [
            *(
                candidate
                for path in charts
                if path in outside and not _is_library(texts[path])
                for candidate in _of_chart(path, paths)
            ),
            *_of_overlays(kustomizations, list(outside)),
            *_of_manifests({path: text for path, text in manifests.items() if path not in definitions}),
            *(Candidate((ConfigPath(path),), Likelihood.NO) for path in definitions),
        ]
        # Beside a Compose file these are production's. Among themselves, one that is named for production wins.
        usual = (
            Likelihood.MAYBE if any(candidate.likelihood is Likelihood.YES for candidate in found) else Likelihood.YES
        )
        for candidate in found:
            likelihood = usual if candidate.likelihood is Likelihood.MAYBE else candidate.likelihood
            app = _app_of(candidate.configs[0].path, paths)
            is_presumed = bool(candidate.parts) and likelihood is not candidate.likelihood
            yield candidate._replace(
                likelihood=likelihood, app=candidate.app if app is None else app, is_presumed=is_presumed
            )

    def is_overlay(self, path: str, text: str, base: str) -> bool:
        """A values file changes a chart, and one more manifest joins the others."""
        if is_source(path):
            return False
        return ("kind:" in text) == bool(re.search(r"(?m)^kind:", base))


def _of_chart(chart: str, paths: Collection[str]) -> Iterator[Candidate]:
    folder = posixpath.join(posixpath.dirname(chart), "")
    parts = tuple(path for path in paths if path.startswith(folder))
    beside = re.escape(posixpath.join(posixpath.dirname(folder.rstrip("/")), ""))
    places = (
        rf"(?:{re.escape(folder)}|{beside})((?:values|envs?|environments)[\w./-]*\.ya?ml|[\w-]+[._/-]values\.ya?ml)"
    )
    names = {path: found[1] for path in sorted(paths) if (found := re.fullmatch(places, path))}
    by_name = {name: path for path, name in names.items()}
    others = [
        ConfigPath(by_name[name], environment) for environment, name in layout.deployed_environments(by_name).items()
    ]
    production = [path for path, name in names.items() if likelihood_of(name, Likelihood.MAYBE) is Likelihood.YES]
    likelihood = likelihood_of(chart, Likelihood.MAYBE)
    for values in production:
        configs = (ConfigPath(chart), ConfigPath(values), *others)
        yield Candidate(configs, Likelihood.YES if likelihood else likelihood, parts=parts)
    if not production:
        # With no template it only gathers other charts, and we have those only if they are in `charts/`.
        is_empty = not any(path.startswith((f"{folder}templates/", f"{folder}charts/")) for path in parts)
        yield Candidate((ConfigPath(chart), *others), likelihood, parts=parts, lacks_app=is_empty)


def _of_overlays(texts: Mapping[str, str], files: Collection[str]) -> Iterator[Candidate]:
    """A base counts only where no overlay that may be production's builds on it."""
    bases = {
        path: {posixpath.normpath(posixpath.join(posixpath.dirname(path), name)) for name in _LISTED.findall(text)}
        for path, text in texts.items()
    }
    used = {base for path, listed in bases.items() if not side_word(path) for base in listed}
    roots = [
        path
        for path, text in texts.items()
        if (posixpath.dirname(path) or ".") not in used and not re.search(r"(?m)^kind:\s*Component", text)
    ]
    names = _plain_names(roots)
    for group in map(set, layout.neighbours(names.values())):
        paths = [path for path in roots if names[path] in group]
        environments = layout.deployed_environments(names[path] for path in paths)
        others = [
            ConfigPath(path, name) for name, written in environments.items() for path in paths if names[path] == written
        ]
        for path in paths:
            likelihood = likelihood_of(names[path], Likelihood.MAYBE)
            parts = tuple(file for file in files if _lies_in(file, [path]))
            yield Candidate((ConfigPath(path), *(others if likelihood else ())), likelihood, parts=parts)


def _of_manifests(texts: Mapping[str, str]) -> Iterator[Candidate]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for path in sorted(texts):
        groups[_root_of(path)].append(path)
    for root, paths in groups.items():
        names = {path: name.removeprefix(root) for path, name in _plain_names(paths).items()}
        production = [path for path in paths if likelihood_of(names[path], Likelihood.MAYBE) is Likelihood.YES]
        named: defaultdict[str | None, list[str]] = defaultdict(list)
        for path in sorted(set(paths).difference(production)):
            # With no file that is named for production, `sandbox.yaml` or `test-mailer.yaml` is likelier a workload.
            by_file = production or re.search(r"staging|\bdev(elopment)?\b", names[path])
            named[side_word(names[path] if by_file else posixpath.join(posixpath.dirname(names[path]), ""))].append(
                path
            )
        common = named.pop(None, [])
        # Files that name no environment are shared only if production has files of its own.
        environments = {name or "": (common if production else []) + manifests for name, manifests in named.items()}
        running = {name: manifests for name, manifests in environments.items() if _run_pods(manifests, texts)}
        others = [ConfigPath(path, name) for name in layout.deployed_environments(running) for path in running[name]]
        likelihood = likelihood_of(posixpath.join(root, "production" if production else ""), Likelihood.MAYBE)
        for alternative in _alternatives(common + production, root, texts):
            if _run_pods(alternative, texts):
                yield Candidate(
                    (*map(ConfigPath, alternative), *others), likelihood, posixpath.dirname(root.rstrip("/"))
                )
        yield from (Candidate(tuple(map(ConfigPath, manifests)), Likelihood.NO) for manifests in running.values())


def _plain_names(paths: Collection[str]) -> dict[str, str]:
    """Each path, with a folder such as `api-sandbox` or `staging-1` called by its environment's word alone.

    That is only for a folder that mirrors a `production` beside it. Elsewhere `sandbox-api` may be a service.
    """
    places = {path: posixpath.split(path) for path in paths}
    renamed = {}
    for folder, file in places.values():
        parent, name = posixpath.split(folder)
        is_mirror = any(posixpath.join(parent, production, file) in places for production in PRODUCTION_NAMES)
        if is_mirror and (environment := layout.environment_of(name)):
            renamed[folder] = posixpath.join(parent, environment)
    return {path: posixpath.join(renamed.get(folder, folder), file) for path, (folder, file) in places.items()}


def _is_template_of_another(path: str, texts: Mapping[str, str]) -> bool:
    return path.endswith(_TEMPLATE_SUFFIXES) and posixpath.splitext(path)[0] in texts


def _is_mass_of_definitions(path: str, text: str, tree: Tree) -> bool:
    """An operator's CustomResourceDefinitions can be over the limit for a config, and must not stop the review."""
    return "kind: CustomResourceDefinition" in text and len(tree.read(path) or b"") > MAX_CONFIG_BYTES


def _alternatives(paths: list[str], root: str, texts: Mapping[str, str]) -> list[list[str]]:
    """Files or subfolders that hold the same workload, such as `aws` and `gcp`, are not applied together."""
    entry_of = {path: path.removeprefix(root).partition("/")[0] for path in paths}
    holders: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for path in paths:
        for kind, metadata in _WORKLOAD.findall(texts[path]):
            holders[kind, *sorted(_OWN_NAMES.findall(metadata))].add(entry_of[path])
    rivals: defaultdict[str, set[str]] = defaultdict(set)
    for entries in (entries for key, entries in holders.items() if len(key) > 1 and len(entries) > 1):
        if len(entries.union(rivals)) > _MOST_ALTERNATIVES:
            return [paths]
        for entry in entries:
            rivals[entry] |= entries - {entry}
    groups = list(_compatible(rivals)) or [set()]
    return [[path for path in paths if entry_of[path] in group or entry_of[path] not in rivals] for group in groups]


def _compatible(rivals: Mapping[str, set[str]]) -> Iterator[set[str]]:
    """Groups that hold no workload twice, each as large as it can be. Files go with files, and folders with folders."""
    placed: set[str] = set()
    while len(placed) < len(rivals):
        group: set[str] = set()
        for entry in sorted(rivals, key=lambda entry: (entry in placed, "." not in entry, entry)):
            if group.isdisjoint(rivals[entry]):
                group.add(entry)
        placed |= group
        yield group


def _root_of(path: str) -> str:
    """The folder that `kubectl apply --recursive` is given."""
    folders = path.split("/")[:-1]
    depth = max((index + 1 for index, name in enumerate(folders) if name.lower() in _OWN_FOLDERS), default=0)
    return "".join(f"{name}/" for name in folders[:depth])


def _run_pods(paths: Collection[str], texts: Mapping[str, str]) -> bool:
    return any(_RUNS_PODS.search(texts[path]) and not _OPENSHIFT_TEMPLATE.search(texts[path]) for path in paths)


def _lies_in(path: str, configs: Collection[str], subfolders: tuple[str, ...] = ("",)) -> bool:
    return path.startswith(
        tuple(posixpath.join(posixpath.dirname(config), name) for config in configs for name in subfolders)
    )


def _is_library(chart: str) -> bool:
    return bool(re.search(r"(?m)^type:\s*['\"]?library", chart))


def _app_of(path: str, paths: Collection[str]) -> str | None:
    """The nearest folder above that holds an app."""
    while path:
        path = posixpath.dirname(path)
        if any(posixpath.join(path, name) in paths for name in _APP_MARKERS):
            return path
    return None
