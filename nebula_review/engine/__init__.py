"""The review engine: files in, a report out. It is plain Python, and runs nothing that it is given.

A review is `read`, then `analyse` for each workload, then `conclude`. The service spreads those steps over tasks, and
`check` does them in a row.

This module is the engine's public API. The service and the command line import nothing else from it.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from nebula_review.engine.base.answers import MAX_SECONDS, is_valid_answer
from nebula_review.engine.base.facts import Location
from nebula_review.engine.base.inputs import (
    DECLARED_ROLES,
    MAX_APP_BYTES,
    MAX_APP_FILE_BYTES,
    MAX_APP_FILES,
    MAX_CONFIG_BYTES,
    MAX_CONFIGS,
    MAX_DECLARATIONS,
    SEVERITIES,
    SKIPPED_FOLDERS,
    Answer,
    ConfigFile,
    Declaration,
    Inputs,
    MemoryTree,
    Policy,
    Previous,
    Severity,
    Tree,
    is_rendering,
)
from nebula_review.engine.base.problems import Problem, UnreadableError
from nebula_review.engine.base.text import UNREADABLE, decode, encodable, nearest
from nebula_review.engine.base.wording import counted, listed, seconds
from nebula_review.engine.citations import all_sources
from nebula_review.engine.files.secrets import mask_text
from nebula_review.engine.model.deployment import PRODUCTION_NAMES, SHELL_FORM, Kind, is_hidden
from nebula_review.engine.model.gaps import Gap
from nebula_review.engine.model.programs import Fate, Role
from nebula_review.engine.model.rollout import Strategy
from nebula_review.engine.platforms import all_platforms, any_config, default_grace, home_of, is_source, source_kinds
from nebula_review.engine.render import FORMATS, Terminal, render_in_pieces, render_report
from nebula_review.engine.render.baseline import NO_BASELINE, Baseline
from nebula_review.engine.render.exit_status import FAIL_ON, exit_status
from nebula_review.engine.render.page import Page, harmless
from nebula_review.engine.render.tables import we_assumed
from nebula_review.engine.render.text import after_fix
from nebula_review.engine.review.analysis import Analysis, analyse, preview
from nebula_review.engine.review.changes.applying import apply_changes
from nebula_review.engine.review.changes.diffs import hunks, lines_of, unified_diff
from nebula_review.engine.review.masked_edits import files_needed
from nebula_review.engine.review.model import Model
from nebula_review.engine.review.reading import precheck, read
from nebula_review.engine.review.redaction import mask_again, mask_command
from nebula_review.engine.review.report.conclusion import conclude, report_on
from nebula_review.engine.review.report.draft import RULES_VERSION, short_report
from nebula_review.engine.review.report.summary import summarise
from nebula_review.engine.review.schema import (
    AdviceRow,
    AnswerRow,
    Bar,
    ChangeRow,
    CitationRow,
    ClaimRow,
    FactRow,
    FindingRow,
    GapRow,
    Hunk,
    LaneRow,
    MigrationRunRow,
    NotReviewed,
    PolicyRow,
    ProblemRow,
    QuestionRow,
    Rationale,
    ReleaseChangeRow,
    ReleaseRow,
    Report,
    RolloutRow,
    Row,
    ScheduleRow,
    ServiceRow,
    Status,
    Summary,
    Verdict,
)
from nebula_review.engine.review.teamfile import (
    TEAM_FILE_NAME,
    TeamFile,
    WaiverTerms,
    read_declaration,
    read_team_file,
    waive,
    wanted_changes,
    write_team_file,
)
from nebula_review.engine.rules import SYMPTOMS, Rule, all_rules
from nebula_review.engine.runtimes.images import image_reference

if TYPE_CHECKING:
    from nebula_review.engine.deferred import *  # noqa: F403
    from nebula_review.engine.review.rendering import RenderError, RenderJob, folders_named_by, read_rendered
    from nebula_review.engine.review.search import (
        Candidate,
        ConfigPath,
        Likelihood,
        Search,
        environment_of,
        has_usual_name,
        is_overlay,
        platform_of,
        search,
    )
else:

    def __getattr__(name: str) -> object:
        """These modules are loaded on first use, since a check of plain files has no need of them."""
        is_ours = not name.startswith("_") and not find_spec(f"{__name__}.{name}")
        for lazy in ("review.search", "review.rendering", "deferred") if is_ours else ():
            module = import_module(f"{__name__}.{lazy}")
            if name in getattr(module, "__all__", vars(module)):
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def check(inputs: Inputs) -> Report:
    return report_on(read(inputs))
