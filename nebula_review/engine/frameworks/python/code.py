"""The one entry to a service's Python code for its runtimes, which load it only when they need it."""

from nebula_review.engine.frameworks.python.celery import CeleryCode, celery_code
from nebula_review.engine.frameworks.python.dramatiq import DramatiqCode
from nebula_review.engine.frameworks.python.huey import HueyCode
from nebula_review.engine.frameworks.python.rq import RqCode
from nebula_review.engine.frameworks.python.scripts import Script, read_script
from nebula_review.engine.frameworks.python.sources import Sources
from nebula_review.engine.frameworks.python.start_up import Server, read_server
from nebula_review.engine.model.deployment import Argv
from nebula_review.engine.parsers.python.modules import Module


class PythonCode(Sources):
    def celery(self, app_name: str | None) -> CeleryCode:
        return celery_code(self.context, app_name, self.files.workdir)

    def rq(self) -> RqCode:
        return RqCode(self)

    def dramatiq(self) -> DramatiqCode:
        return DramatiqCode(self)

    def huey(self) -> HueyCode:
        return HueyCode(self)

    def server(self, entries: list[str], hooks: Module | None) -> Server:
        return read_server(self, entries, hooks)

    def script(self, module: Module | None, words: Argv, function: str = "") -> Script | None:
        return read_script(self, module, words, function)
