"""The jobs of one app whose name, payload or queue differs between the releases, and the workers that meet them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.wording import listed
from nebula_review.engine.containers import context_of
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks.payloads.catalogue import FAMILIES, job_reader
from nebula_review.engine.frameworks.payloads.reader import JobReader
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot
from nebula_review.engine.model.jobs import Consumer, Job, QueueAddress, Retries
from nebula_review.engine.model.release import Crossing, Fate, JobAction, JobChange, Misfit
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.review.release.crossings import crossing, surest_send
from nebula_review.engine.review.release.running import RunningRelease
from nebula_review.engine.review.release.timing import exposed, outlives_new_code

_ABOUT_JOBS = re.compile(rb"task|Task|job|Job|Worker|[qQ]ueue|perform|ShouldBroadcast|class_alias")
_SOURCES = (".py", ".php", ".rb", ".rake")


class _Side:
    """One release of the app in one environment."""

    def __init__(self, workspace: Workspace, workloads: Sequence[Workload], files: Snapshot) -> None:
        self.workspace, self.workloads, self.files = workspace, workloads, files
        self.jobs: defaultdict[str, dict[str, Job]] = defaultdict(dict)  # by family, else library; then by name
        self.workers = [
            (workload, program.consumer)
            for workload in workloads
            for path in workload.programs
            for program in (path.program, *path.program.embedded)
            if program.consumer
        ]
        self._hosts: dict[str, Workload] = {}
        for workload in (*(worker for worker, _ in self.workers), *workloads):
            for job in _jobs_of(workload):
                family = FAMILIES.get(job.library.name, job.library.name)
                self._hosts.setdefault(family, workload)
                self.jobs[family].setdefault(job.name, job)

    def reader(self, family: str) -> JobReader:
        host = self._hosts.get(family) or next((worker for worker, _ in self.workers), self.workloads[0])
        context = context_of(self.workspace, host.environment, host.service)
        return job_reader(family, context, self.files, self.jobs[family].values())

    def takers(self, job: Job) -> list[tuple[Workload, Consumer]]:
        return [worker for worker in self.workers if any(_takes(worker[1], sent.queue) for sent in job.destinations)]


class JobComparison:
    def __init__(
        self, workspace: Workspace, workloads: Sequence[Workload], running: RunningRelease, old: Snapshot, new: Snapshot
    ) -> None:
        self._workspace, self._workloads, self._running = workspace, workloads, running
        self._old, self._new = old, new

    def notes(self) -> Iterator[str]:
        if others := sorted({job.library.name for job in self._new_jobs} - FAMILIES.keys()):
            yield f"The payloads of {listed(others)} jobs were not compared."

    def by_environment(self) -> Iterator[tuple[str, Iterator[JobChange]]]:
        """Raises CannotTellError."""
        if not self._may_change_a_job():
            return
        if (running := self._running.app(self._new.folder)) is None:
            raise CannotTellError("We could not read the running release's jobs.")
        workspace, workloads = running
        for name in dict.fromkeys(workload.environment.name for workload in self._workloads):
            old, new = (
                [found for found in all_ if found.environment.name == name] for all_ in (workloads, self._workloads)
            )
            if old:
                yield name, _changes(_Side(workspace, old, self._old), _Side(self._workspace, new, self._new))

    @cached_property
    def _new_jobs(self) -> list[Job]:
        return [job for workload in self._workloads for job in _jobs_of(workload)]

    def _may_change_a_job(self) -> bool:
        """Reading the running release takes as long as a review, and most releases need none of it."""
        labels = {job.label.rpartition("::")[2].encode() for job in self._new_jobs}
        opened = self._workspace.texts.keys() & self._new.paths
        for path in {*self._old.code(*_SOURCES), *self._new.code(*_SOURCES), *opened} - self._running.unchanged:
            try:
                before, after = self._old.data(path), self._new.data(path)
            except CannotTellError:
                return True
            both = before + after
            if before != after and (path in opened or _ABOUT_JOBS.search(both) or any(map(both.__contains__, labels))):
                return True
        return False


def _changes(old: _Side, new: _Side) -> Iterator[JobChange]:
    served = {FAMILIES[worker.library.name] for _, worker in new.workers if worker.library.name in FAMILIES}
    for family in sorted({*old.jobs, *new.jobs, *served}):
        if family in FAMILIES.values():
            yield from _Family(old, new, family).changes()
        else:
            why = f"We do not know what {family} does with a job that its worker cannot run."
            yield from _not_compared(old.jobs[family], new.jobs[family], new, why)


class _Family:
    def __init__(self, old: _Side, new: _Side, family: str) -> None:
        self._old, self._new = old, new
        self._old_code, self._new_code = old.reader(family), new.reader(family)

    def changes(self) -> Iterator[JobChange]:
        before, after = self._old_code.jobs, self._new_code.jobs
        gone = [job for name, job in before.items() if name not in after]
        added = [job for name, job in after.items() if name not in before]
        heirs = dict(_renamed(gone, added))
        pairs: list[tuple[Job | None, Job | None]] = [
            (job, after.get(name) or heirs.get(name)) for name, job in before.items()
        ]
        pairs += ((None, job) for job in added if job not in heirs.values())
        for old, new in pairs:
            if change := self._change(old, new):
                yield change
        why = "Its name in the queue is set by a value that we cannot work out."
        yield from _not_compared(self._old_code.unnamed(), self._new_code.unnamed(), self._new, why)

    def _change(self, old: Job | None, new: Job | None) -> JobChange | None:
        job = old or new
        assert job
        host = next((worker for worker, _ in self._new.takers(job)), self._new.workloads[0])
        action, summary = _described(old, new)
        change = JobChange(action, job.name, summary, _place(old, new, self._new, host), host.service.name)
        change = change.replace(new_name=new.name) if new else change
        try:
            if unread := _skipped(old, self._new) or _skipped(new, self._old):
                raise CannotTellError(f"We could not read `{unread}` in one of the releases.")
            if old and new and action is JobAction.CHANGE and self._takes_the_same(job.name):
                if _queues(old) == _queues(new):
                    return None
                change = change.replace(action=JobAction.MOVE, summary=f"moves the job `{job.label}` to another queue")
            change = self._with_old_send(change, old) if old and old.destinations else change
            return self._with_new_send(change, new) if new and new.destinations else change
        except CannotTellError as error:
            return change.replace(unjudged=str(error))

    def _takes_the_same(self, name: str) -> bool:
        old, new = self._old_code.handler(name), self._new_code.handler(name)
        return (old and old.parameters) == (new and new.parameters)

    def _with_old_send(self, change: JobChange, job: Job) -> JobChange:
        takers = self._new.takers(job)
        send = crossing(job, self._old_code, self._new_code) or self._left_waiting(job)
        if send is None:
            return change
        if not (takers or self._old.takers(job)):
            send = send.replace(doubt=send.doubt or "A worker outside this config takes the job.")
        workers = exposed([worker for worker, _ in takers])
        return change.replace(old_send=send, old_fate=_fate(self._old_code, send, takers), workers=workers)

    def _left_waiting(self, job: Job) -> Crossing | None:
        """A queue that loses its worker with jobs in it. One that still gets jobs is left to `queue-not-consumed`."""
        still_used = {queue for jobs in self._new.jobs.values() for other in jobs.values() for queue in _queues(other)}
        for sent in job.destinations:
            had, has = (
                any(_takes(worker, sent.queue) for _, worker in side.workers) for side in (self._old, self._new)
            )
            # Without the running release's own config, another worker of its library is all that we can go by.
            had = had or any(worker.library == job.library for _, worker in self._new.workers)
            if had and not has and sent.queue not in still_used and (send := surest_send(job, self._old_code)):
                name = sent.queue.name or "default"
                doubt = send.doubt or ("" if sent.certain else f"The job goes to the queue `{name}`.")
                reason = f"has no {job.library.name} worker for the queue `{name}`"
                return Crossing(job, Misfit.NO_WORKER, send.where, reason, doubt, (name,))
        return None

    def _with_new_send(self, change: JobChange, job: Job) -> JobChange:
        if (send := crossing(job, self._new_code, self._old_code)) is None:
            return change
        takers = self._old.takers(job)
        fate = _fate(self._new_code, send, takers)
        # The new config decides how an old worker is replaced. A worker that it lacks stops with the others.
        heirs = {(workload.service.name, workload.name): workload for workload in self._new.workloads}
        old = {(worker.service.name, worker.name): worker for worker, _ in takers}
        alive = [
            worker for key, worker in old.items() if outlives_new_code(heirs.get(key, worker), self._new.workloads)
        ]
        needs_stop = bool(takers) and not alive and not fate.outlasts_a_rollout
        return change.replace(new_send=send, new_fate=fate, old_workers=exposed(alive), needs_stop=needs_stop)


def _not_compared(old: dict[str, Job], new: dict[str, Job], side: _Side, why: str) -> Iterator[JobChange]:
    for name in dict.fromkeys((*old, *new)):
        before, after = old.get(name), new.get(name)
        if not (before and after and before.parameters == after.parameters):
            host = side.workloads[0]
            action, summary = _described(before, after)
            yield JobChange(action, name, summary, _place(before, after, side, host), host.service.name, unjudged=why)


def _renamed(gone: Sequence[Job], added: Sequence[Job]) -> Iterator[tuple[str, Job]]:
    """This only affects how the change is shown, since a queue knows nothing of renames."""
    taken = set()
    for old in gone:
        is_only = len(gone) == len(added) == 1
        alike = (
            new
            for new in added
            if old.name in new.aliases
            or old.label.rpartition("::")[2] == new.label.rpartition("::")[2]
            or (is_only and old.parameters == new.parameters)
        )
        if heir := next((new for new in alike if new.name not in taken), None):
            taken.add(heir.name)
            yield old.name, heir


def _described(old: Job | None, new: Job | None) -> tuple[JobAction, str]:
    if old and new and old.name != new.name:
        return JobAction.RENAME, f"renames the job `{old.name}` to `{new.name}`"
    if old and new:
        return JobAction.CHANGE, f"changes the arguments of the job `{old.label}`"
    if old:
        return JobAction.REMOVE, f"removes the job `{old.label}`"
    assert new
    return JobAction.ADD, f"adds the job `{new.label}`"


def _place(old: Job | None, new: Job | None, side: _Side, worker: Workload) -> Location:
    if new:
        return new.where
    return Location(old.where.file) if old and old.where.file in side.files.paths else worker.spec.where


def _skipped(job: Job | None, other: _Side) -> str | None:
    return job.where.file if job and job.where.file in other.workspace.skipped else None


def _fate(sender: JobReader, send: Crossing, takers: Sequence[tuple[Workload, Consumer]]) -> Fate:
    if send.misfit is Misfit.NO_WORKER:
        return Fate("Nothing fails, and the jobs wait for ever.", send.job.library.citations)
    if send.misfit is Misfit.SHIFTED:
        return Fate("The job runs with the wrong values.", send.job.library.citations)
    settings = (
        retries
        for _, worker in takers
        for queue, retries in worker.retries.items()
        if any(queue.takes(sent) is not False for sent in _queues(send.job))
    )
    fates = [sender.fate(send.job, send.misfit, retries) for retries in list(settings) or [Retries()]]
    return min(fates, key=lambda fate: fate.retried_for)


def _jobs_of(workload: Workload) -> Iterator[Job]:
    app = workload.container.app
    return (job for framework in (app.frameworks if app else ()) for job in framework.jobs)


def _queues(job: Job) -> set[QueueAddress]:
    return {sent.queue for sent in job.destinations}


def _takes(worker: Consumer, queue: QueueAddress) -> bool:
    return any(taken.takes(queue) is not False for taken in worker.queues)
