import posixpath
from collections.abc import Iterator, Mapping, Sequence

from nebula_review.engine.base.inputs import Tree
from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.platforms.base import layout
from nebula_review.engine.platforms.base.layout import Candidate, ConfigPath, Likelihood, environment_of, likelihood_of

_BACKGROUND = lazy_pattern(r"(?<![a-z])(workers?|celery|sidekiq|horizon|queue|jobs|beat|clock|cron|scheduler)(?![a-z])")
_STORES = ("db", "database", "clickhouse", "meilisearch", "minio", "mysql", "postgres", "rabbitmq", "redis", "valkey")


class Layout(layout.Layout):
    """Teams often deploy their workers as a second app, from a file such as `fly.worker.toml`."""

    def candidates(self, texts: Mapping[str, str], tree: Tree) -> Iterator[Candidate]:
        workers = [path for path in sorted(texts) if _is_background(path)]
        mains = {path: text for path, text in texts.items() if path not in workers}
        for candidate in super().candidates(mains, tree):
            configs = (
                ConfigPath(path, main.environment)
                for main in candidate.configs
                for path in (main.path, *_deployed_with(main.path, workers))
            )
            folder = posixpath.basename(posixpath.dirname(candidate.configs[0].path))
            yield candidate._replace(configs=tuple(configs), lacks_app=folder in _STORES)
        joined = {path for main in mains for path in _deployed_with(main, workers)}
        yield from super().candidates({path: texts[path] for path in workers if path not in joined}, tree)

    def is_overlay(self, path: str, text: str, base: str) -> bool:
        return _is_background(path)


def _is_background(path: str) -> bool:
    return bool(_BACKGROUND.search(posixpath.basename(path).lower()))


def _deployed_with(main: str, workers: Sequence[str]) -> list[str]:
    """Those beside it that are for the same environment. Any that are named for production win."""
    place = posixpath.dirname(main), environment_of(main)
    beside = [path for path in workers if (posixpath.dirname(path), environment_of(path)) == place]
    return [path for path in beside if likelihood_of(path, Likelihood.MAYBE) is Likelihood.YES] or beside
