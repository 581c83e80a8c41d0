"""Reads what changed since the running release. This is the part of reading that needs both trees."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

from nebula_review.engine.base.facts import YES_OR_NO, Fact, Location, Origin, Question, assumed, is_yes, read_at
from nebula_review.engine.base.inputs import Previous
from nebula_review.engine.files.workspace import Workspace
from nebula_review.engine.frameworks.schema.catalogue import configured_database, database_named
from nebula_review.engine.frameworks.schema.layout import layout_of
from nebula_review.engine.frameworks.schema.snapshot import CannotTellError, Snapshot
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.release import (
    AppRelease,
    Crossing,
    Database,
    JobChange,
    Release,
    SchemaChange,
    Step,
    Use,
)
from nebula_review.engine.model.workload import Workload
from nebula_review.engine.review.redaction import redact_files
from nebula_review.engine.review.release.compared import ComparedRelease
from nebula_review.engine.review.release.job_changes import JobComparison
from nebula_review.engine.review.release.migrations import Migrations
from nebula_review.engine.review.release.running import Reader, RunningRelease
from nebula_review.engine.review.release.schema_changes import SchemaComparison
from nebula_review.engine.review.release.timing import runs_app_code, timing_of

_LONGEST_LINE = 200
_BY_HAND = "Check by hand that both the running release and the new one work before and after this step."
_JOB_BY_HAND = "Check by hand that the workers of each release can run this job as the other release enqueues it."

_Quoted = TypeVar("_Quoted", Use, Crossing)


def compare(workspace: Workspace, workloads: Sequence[Workload], previous: Previous, read: Reader) -> ComparedRelease:
    return ComparedRelease(_Comparison(workspace, workloads, previous, read).release())


class _Comparison:
    def __init__(self, workspace: Workspace, workloads: Sequence[Workload], previous: Previous, read: Reader) -> None:
        self._workspace = workspace
        self._previous = previous
        self._workloads = sorted(workloads, key=lambda workload: not workload.environment.is_production)
        self._read_new = cache(workspace.data)
        self._running = RunningRelease(workspace, previous, cache(self._read_old), read)
        self._masked_lines = cache(self._mask)
        self._notes: list[str] = []
        self._complete = True
        self._names: set[str] = set()  # of tables and columns, which a quoted line shows

    def release(self) -> Release:
        workspace = self._workspace
        folders = {workload.container.image.app for workload in self._workloads}
        apps = sorted(folder for folder in folders if folder is not None)
        old, new = _by_app(self._previous.tree.paths(), apps), _by_app(workspace.paths, apps)
        if not workspace.inputs.whole_apps:
            self._not_compared(
                "Only single files were given, so a migration or a use may be missing.", "Send the app's whole folder."
            )
        elif not apps and self._workloads:
            self._not_compared(
                "We have no code for any of the processes.", "Name the app's folder with `--app SERVICE=DIR`."
            )
        self._note_strays(old[None], new[None])
        found = (self._app(folder, old[folder], new[folder]) for folder in apps)
        releases = tuple(filter(None, found))
        return Release(workspace.vault.mask(self._previous.name), releases, tuple(self._notes), self._complete)

    def _not_compared(self, why: str, remedy: str, path: str | None = None) -> None:
        self._complete = False
        where = Location(path or self._workspace.inputs.configs[0].name)
        self._workspace.gaps.append(
            Gap("release_not_compared", f"The releases were not fully compared. {why}", remedy, where)
        )

    def _note_strays(self, old: list[str], new: list[str]) -> None:
        known = set(old)
        if stray := next((file.path for file in layout_of(new).migrations if file.path not in known), None):
            why = f"`{stray}` is a new migration outside the folder of every app."
            self._not_compared(why, "If this deploy runs it, name a folder that holds it with `--app`.", stray)

    def _read_old(self, path: str) -> bytes | None:
        return self._read_new(path) if path in self._previous.unchanged else self._previous.tree.read(path)

    def _app(self, folder: str, old_paths: list[str], new_paths: list[str]) -> AppRelease | None:
        old, new = Snapshot(folder, old_paths, self._running.read), Snapshot(folder, new_paths, self._read_new)
        own = [workload for workload in self._workloads if workload.container.image.app == folder]
        place = f"`{folder}`" if folder else "the app's folder"
        if not (new.code() or new.migrations):
            if any(map(runs_app_code, own)):  # a proxy is often built from a folder that holds only its config
                self._not_compared(f"We found no source code in {place}.", "Name the app's folder with `--app`.")
            return None
        if old.paths.isdisjoint(new.code()) and old.paths.isdisjoint(file.path for file in new.migrations):
            why = f"`{self._previous.name}` has none of the source files in {place}."
            self._not_compared(why, "Compare with the commit that is running, or with its copy of that folder.")
            return None
        database = _database(own, new)
        migrations = Migrations(old, new, database.value, self._previous.unchanged)

        def is_large(step: Step, table: str) -> Fact[bool]:
            question = Question(
                f"large-table:{table}",
                f"Is `{table}` large, with 100,000 rows or more?",
                f"A migration blocks writes to `{table}`. The larger the table, the longer they wait.",
                "choice",
                YES_OR_NO,
            )
            guess = assumed(False, f"`{table}` is large", f"`{table}` is small.", where=step.where)
            return self._workspace.apply_answer(guess, question, own[0].service.name, is_yes)

        changes = list(SchemaComparison(old, new, migrations, database.value, is_large).changes())
        self._names.update(*(change.step.names for change in changes))
        schema = tuple(self._quoted(change, old, new) for change in changes)
        self._notes += migrations.notes
        self._workspace.gaps += _gaps(schema)
        environments = defaultdict(list)
        for workload in self._workloads:
            environments[workload.environment.name].append(workload)
        timings = {
            (name, held_back): timing
            for held_back in {change.held_back for change in schema}
            for name, workloads in environments.items()
            if (timing := timing_of(self._workspace, workloads, folder, held_back=held_back))
        }
        return AppRelease(folder, database, schema, timings, self._jobs(own, old, new))

    def _jobs(self, own: Sequence[Workload], old: Snapshot, new: Snapshot) -> dict[str, tuple[JobChange, ...]]:
        def with_code(change: JobChange) -> JobChange:
            self._workspace.text(change.where.file)
            if change.unjudged:
                message = f"We could not judge the change to `{change.subject}`. {change.unjudged}"
                self._workspace.gaps.append(Gap("job_not_judged", message, _JOB_BY_HAND, change.where))
            return change.replace(
                code=self._line(new, change.where) if change.new_name else "",
                old_send=self._old_line(change.old_send, old),
                new_send=self._with_line(change.new_send, new),
            )

        comparison = JobComparison(self._workspace, own, self._running, old, new)
        self._notes += comparison.notes()
        try:
            return {name: tuple(map(with_code, changes)) for name, changes in comparison.by_environment()}
        except CannotTellError as error:
            self._not_compared(str(error), "Compare with a whole copy of the running release, with its config.")
            return {}

    def _quoted(self, change: SchemaChange, old: Snapshot, new: Snapshot) -> SchemaChange:
        """A step that writes rows, or that we could not read, may hold any secret. It is shown by its place alone."""

        if change.old_use or change.new_use or (change.lock and change.step.table):
            self._workspace.text(change.step.where.file)
        code = self._line(new, change.step.where) if change.step.changes_schema else ""
        old_use, new_use = self._old_line(change.old_use, old), self._with_line(change.new_use, new)
        return change.replace(code=code, old_use=old_use, new_use=new_use)

    def _with_line(self, use: _Quoted | None, files: Snapshot) -> _Quoted | None:
        return use.replace(code=self._line(files, use.where)) if use else None

    def _old_line(self, use: _Quoted | None, old: Snapshot) -> _Quoted | None:
        """Under the path where the reader finds the old file."""
        if use is None:
            return None
        where = use.where.replace(file=self._previous.shown(use.where.file))
        return use.replace(code=self._line(old, use.where), where=where)

    def _line(self, files: Snapshot, where: Location) -> str:
        lines = self._masked_lines(files, where.file)
        return "".join(lines[where.line - 1 : where.line]).strip()[:_LONGEST_LINE]

    def _mask(self, files: Snapshot, path: str) -> list[str]:
        # Use another name: the vault's offsets for this path belong to the new release's copy of the file.
        name = f"release/{path}"
        return redact_files({name: files.text(path)}, self._workspace.vault, lambda: self._names)[0][name].split("\n")


def _by_app(paths: Iterable[str], apps: Sequence[str]) -> defaultdict[str | None, list[str]]:
    """The files in each app's folder, and under None those that are in no app's."""
    paths = list(paths)
    prefixes = {folder: f"{folder}/" if folder else "" for folder in apps}
    grouped: defaultdict[str | None, list[str]] = defaultdict(list)
    for folder, prefix in prefixes.items():
        grouped[folder] = [path for path in paths if path.startswith(prefix)]
    inside = tuple(prefixes.values())
    grouped[None] = [path for path in paths if not path.startswith(inside)]
    return grouped


def _database(workloads: Sequence[Workload], files: Snapshot) -> Fact[Database]:
    drivers = (
        backend.driver for workload in workloads for backend in workload.backends if backend.purpose == "database"
    )
    for driver in sorted(drivers, key=lambda driver: driver.origin is not Origin.READ):
        if driver.certain and (database := database_named(driver.value or "")):
            return driver.to(database, "Database")
    with suppress(CannotTellError):
        if database := configured_database(files):
            return read_at(database, "Database", workloads[0].service.where)
    images = (service.image.value for service in workloads[0].environment.services if service.image)
    database = next(filter(None, map(database_named, images)), Database.POSTGRES)
    return assumed(database, "Database", f"The database is {database}.")


def _gaps(schema: Iterable[SchemaChange]) -> Iterator[Gap]:
    """One for each migration: the report lists its steps."""
    by_file = defaultdict(list)
    for change in schema:
        if change.unjudged:
            by_file[change.step.where.file].append(change)
    for path, changes in by_file.items():
        steps = "a step" if len(changes) == 1 else f"{len(changes)} steps"
        message = f"We could not judge {steps} of `{path}`. {changes[0].unjudged}"
        yield Gap("migration_not_judged", message, _BY_HAND, changes[0].step.where)
