"""Compose files and app specs as their platform reads and edits them, with no rule involved."""

from nebula_review import engine
from nebula_review.engine import platforms
from nebula_review.engine.model.edits import spliced
from nebula_review.engine.model.findings import Need
from nebula_review.engine.review.changes.applying import by_file
from tests.support.engine import inputs


class Config:
    def __init__(self, files, configs=None, **options):
        self.configs, self.options = configs, options
        given = inputs({"config.yaml": files} if isinstance(files, str) else files, configs, **options)
        self.files = {path: data.decode() for path, data in given.tree.files.items()}
        self.model = engine.read(given)
        self.platform = self.model.platform
        self.problems = [problem.code for problem in self.model.problems]

    def environment(self, name="production"):
        return next(environment for environment in self.platform.environments if environment.name == name)

    def service(self, name, environment="production"):
        return next(service for service in self.environment(environment).services if service.name == name)

    def process(self, name, environment="production"):
        return self.service(name, environment).processes[0]

    def variables(self, name, environment="production"):
        return {key: variable.value.value for key, variable in self.service(name, environment).variables.items()}

    def edits(self, setting, value, service, name="", environments=("production",)):
        return self.platform.edits(Need(setting, value, service, service, name), frozenset(environments))

    def after(self, edits):
        files = dict(self.files)
        for path, file_edits in by_file(edits).items():
            editor = platforms.format_of(self.platform.id, path, files[path]).editor(files[path])
            files[path] = spliced(files[path], editor.splices(file_edits))
        return Config({path: text.encode() for path, text in files.items()}, self.configs, **self.options)


def written(edits):
    return {f"{edit.file}:{'.'.join(edit.keys)}": edit.new for edit in edits}
