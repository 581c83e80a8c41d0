"""The reader for each job library."""

from collections.abc import Iterable

from nebula_review.engine.files.context import ServiceContext
from nebula_review.engine.frameworks.payloads.laravel import LaravelJobs
from nebula_review.engine.frameworks.payloads.python import CeleryJobs, RqJobs
from nebula_review.engine.frameworks.payloads.reader import JobReader
from nebula_review.engine.frameworks.payloads.ruby import RubyJobs
from nebula_review.engine.frameworks.schema.snapshot import Snapshot
from nebula_review.engine.model.jobs import Job

# A Ruby job keeps its name and payload when Active Job gets another adapter, so those libraries are one family.
FAMILIES = {
    "Celery": "Celery",
    "Laravel": "Laravel",
    "RQ": "RQ",
    **dict.fromkeys(("Sidekiq", "Solid Queue", "GoodJob", "Resque"), "Ruby"),
}


def job_reader(family: str, context: ServiceContext, files: Snapshot, jobs: Iterable[Job]) -> JobReader:
    if family == "Laravel":
        return LaravelJobs(context, files, jobs)
    if family == "Ruby":
        return RubyJobs(context, files, jobs)
    return (CeleryJobs if family == "Celery" else RqJobs)(context, files, jobs)
