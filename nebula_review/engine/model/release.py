"""What a release changes compared with the running one, in terms that fit any framework."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec.structs import astuple

from nebula_review.engine.base.facts import Fact, Location
from nebula_review.engine.base.records import Record
from nebula_review.engine.model.jobs import Job

ROLLOUT_SECONDS = 60  # how long we assume that old workers take jobs beside new code


class Tool(StrEnum):
    """What a migration, or code that queries the database, is written for."""

    DJANGO = "Django"
    LARAVEL = "Laravel"
    RAILS = "Rails"
    PRISMA = "Prisma"
    SQL = "SQL"


class Database(StrEnum):
    POSTGRES = "PostgreSQL"
    MYSQL = "MySQL"
    SQLITE = "SQLite"


class Action(StrEnum):
    CREATE_TABLE = "create-table"
    DROP_TABLE = "drop-table"
    RENAME_TABLE = "rename-table"
    ADD_COLUMN = "add-column"
    DROP_COLUMN = "drop-column"
    RENAME_COLUMN = "rename-column"
    CHANGE_COLUMN = "change-column"
    FORGET_COLUMN = "forget-column"  # the model loses it, and the table keeps it
    ADD_INDEX = "add-index"
    ADD_CONSTRAINT = "add-constraint"
    CHANGE_ROWS = "change-rows"
    OTHER = "other"  # read, and known to leave tables and columns as they are: dropping an index
    UNREAD = "unread"


class Column(Record):
    """What a migration says about a column. None is what it does not say."""

    type: str | None = None  # as `column_types.normal_type` spells it
    required: bool | None = None
    has_default: bool | None = None  # in the database
    computed: bool | None = None  # each row gets a value of its own: a serial, a random default, a stored expression
    checked: bool | None = None  # a check constraint says that it is not null

    @property
    def needs_value(self) -> bool:
        return bool(self.required and not self.has_default and not self.computed)

    def changed_by(self, change: "Column") -> "Column":
        return Column(*(old if new is None else new for old, new in zip(astuple(self), astuple(change), strict=True)))


class Step(Record):
    """One thing that a migration does."""

    action: Action
    where: Location
    table: str = ""
    column: str = ""
    new_name: str = ""
    definition: Column = Column()
    before: Column | None = None  # where the migrations themselves track it, as Django's do
    # Of a table: view. Of an index or constraint: unique, full-text, foreign key, check, primary key, exclusion.
    kind: str = ""
    online: bool = False  # built concurrently, or added without validation
    empties: bool = False  # the change of rows deletes them all
    replaces: bool = False  # it first drops the table, if that exists
    atomic: bool = True  # its migration is one transaction
    note: str = ""  # why the step could not be read, as a sentence

    @property
    def changes_schema(self) -> bool:
        return self.action not in (Action.CHANGE_ROWS, Action.OTHER, Action.UNREAD)

    @property
    def subject(self) -> str:
        return f"{self.table}.{self.column}" if self.column else self.table

    @property
    def names(self) -> set[str]:
        """As a migration may spell them: Django leaves out a table's app, and a foreign key's `_id`."""
        names = (self.table, self.column, self.new_name)
        return {form for name in names for form in (name, name.rpartition("_")[2], name.removesuffix("_id"))}


class Failure(StrEnum):
    NO_TABLE = "no table"
    NO_COLUMN = "no column"
    READS_NULL = "reads null"
    NO_VALUE = "no value"
    WRONG_TYPE = "wrong type"


class Use(Record):
    """A line of one release that depends on a table or column, and how it fails on the other release's schema."""

    tool: Tool
    failure: Failure
    where: Location
    reason: str  # a clause: "`Plot` declares `fax`, so Django names it in every query"
    certain: bool = True
    model: str = ""
    code: str = ""  # that line, masked


class Lock(Record):
    """Writes to a table wait for a time that grows with its size."""

    table: str
    work: str  # what takes the time, to follow "while": "it builds the index"
    large: Fact[bool]

    @property
    def may_matter(self) -> bool:
        """True unless the team has answered that the table is small."""
        return self.large.value or not self.large.certain


class SchemaChange(Record):
    """A step of a new migration, with the code that it breaks if that code is running."""

    step: Step
    tool: Tool
    subject: str  # by the names that the running release knows
    summary: str  # a clause: "drops `plots.fax`"
    held_back: bool = False  # it is in a folder that a deploy may leave until after the rollout
    old_use: Use | None = None  # fails once the step has run
    new_use: Use | None = None  # fails if it starts before the step has run
    lock: Lock | None = None
    erases: bool = False  # the table or column stays, and loses all that it held
    unjudged: str = ""  # why, as a sentence
    code: str = ""  # the step's line, masked


class Moment(StrEnum):
    """When migrations run. The values are the answers to the question about that."""

    BEFORE = "before"
    AFTER = "after"
    STOPPED = "stopped"  # the old processes are gone


class Exposed(Record):
    """A process that runs against the other release's schema or jobs."""

    name: str
    grace: float


class Timing(Record):
    """The order of events in one environment's deploy."""

    moment: Fact[Moment]
    service: str  # the one that migrates, else the app's first
    text: str  # a clause: "`migrate` runs the migration before the rollout"
    old: tuple[Exposed, ...] = ()  # old processes that still run once the migration is done
    new: tuple[Exposed, ...] = ()  # new processes that can start before it is done
    race: Fact[bool] | None = None  # set where the new processes only race the migration
    citations: tuple[str, ...] = ()


class JobAction(StrEnum):
    ADD = "add-job"
    REMOVE = "remove-job"
    RENAME = "rename-job"
    CHANGE = "change-job"  # what it takes
    MOVE = "move-job"  # to another queue


class Misfit(StrEnum):
    NO_JOB = "no such job"
    ARGUMENTS = "wrong arguments"
    SHIFTED = "arguments in other places"
    NO_WORKER = "no worker"


class Crossing(Record):
    """A line of one release that enqueues what the other release cannot run."""

    job: Job  # as the sending release has it
    misfit: Misfit
    where: Location
    reason: str  # a clause about the receiving release: "needs `rate`, which that job lacks"
    doubt: str = ""  # what we assumed, as a sentence
    names: tuple[str, ...] = ()  # the parameters or the queue at fault
    code: str = ""  # that line, masked


class Fate(Record):
    """What a queue does with a job that its worker cannot run."""

    text: str  # a sentence
    citations: tuple[str, ...]
    retried_for: float = 0  # seconds

    @property
    def outlasts_a_rollout(self) -> bool:
        return self.retried_for >= ROLLOUT_SECONDS


class JobChange(Record):
    """A job whose name, payload or queue differs between the releases, as one environment has it."""

    action: JobAction
    subject: str  # its name in the queue; the old one, if it has two
    summary: str  # a clause: "removes the job `Remind`"
    where: Location  # in the new release; for a job that has left no file, the line that starts its worker
    service: str
    new_name: str = ""  # empty where the new release has no such job
    old_send: Crossing | None = None  # waits in the queue when the new workers start
    new_send: Crossing | None = None  # fails if an old worker takes it
    old_fate: Fate | None = None
    new_fate: Fate | None = None
    workers: tuple[Exposed, ...] = ()  # the new ones that take `old_send`
    old_workers: tuple[Exposed, ...] = ()  # take `new_send`, and still run once new code has started
    needs_stop: bool = False  # old workers would take `new_send`, but this deploy stops them first
    unjudged: str = ""  # why, as a sentence
    code: str = ""  # the line at `where`, masked


class AppRelease(Record):
    """What changed in one app."""

    folder: str
    database: Fact[Database]
    schema: tuple[SchemaChange, ...]
    timings: Mapping[tuple[str, bool], Timing]  # by environment, and whether the migration is held back
    jobs: Mapping[str, tuple[JobChange, ...]]  # by environment, production first

    def timing(self, environment: str, change: SchemaChange) -> Timing | None:
        """None where the app does not run in that environment."""
        return self.timings.get((environment, change.held_back))


class Release(Record):
    compared_with: str
    apps: tuple[AppRelease, ...]
    notes: tuple[str, ...] = ()  # about migrations that were squashed or removed, and jobs that were not compared
    complete: bool = True  # False where something could not be compared at all

    @property
    def names(self) -> set[str]:
        """The names of tables and columns. A report has to show them, so they are not masked."""
        return {name for app in self.apps for change in app.schema for name in change.step.names}
