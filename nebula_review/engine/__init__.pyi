# The engine's public API. `__init__.py` reads this file, and imports each name when it is first used.
# ruff: noqa: I001 (it would give each name a statement of its own)

from .base.answers import MAX_SECONDS as MAX_SECONDS, is_valid_answer as is_valid_answer
from .base.facts import Location as Location
from .base.inputs import (
    DECLARED_ROLES as DECLARED_ROLES,
    MAX_APP_BYTES as MAX_APP_BYTES,
    MAX_APP_FILE_BYTES as MAX_APP_FILE_BYTES,
    MAX_APP_FILES as MAX_APP_FILES,
    MAX_CONFIG_BYTES as MAX_CONFIG_BYTES,
    MAX_CONFIGS as MAX_CONFIGS,
    MAX_DECLARATIONS as MAX_DECLARATIONS,
    SEVERITIES as SEVERITIES,
    SKIPPED_FOLDERS as SKIPPED_FOLDERS,
    Answer as Answer,
    ConfigFile as ConfigFile,
    Declaration as Declaration,
    Inputs as Inputs,
    MemoryTree as MemoryTree,
    Policy as Policy,
    Previous as Previous,
    Severity as Severity,
    Tree as Tree,
    is_rendering as is_rendering,
)
from .base.problems import Problem as Problem, UnreadableError as UnreadableError
from .base.text import UNREADABLE as UNREADABLE, decode as decode, encodable as encodable, nearest as nearest
from .base.wording import counted as counted, listed as listed, seconds as seconds
from .citations import all_sources as all_sources
from .files.secrets import mask_text as mask_text
from .frameworks.schema.layout import files_to_compare as files_to_compare
from .model.deployment import (
    PRODUCTION_NAMES as PRODUCTION_NAMES,
    SHELL_FORM as SHELL_FORM,
    Kind as Kind,
    is_hidden as is_hidden,
)
from .model.gaps import Gap as Gap
from .model.programs import Fate as Fate, Role as Role
from .model.rollout import Strategy as Strategy
from .observed.containers import ObservedStop as ObservedStop
from .observed.documents import (
    MAX_EVIDENCE_BYTES as MAX_EVIDENCE_BYTES,
    PLAUSIBLE_YEARS as PLAUSIBLE_YEARS,
    JsonObject as JsonObject,
    documents_in as documents_in,
    evidence_lines as evidence_lines,
    invalid_evidence as invalid_evidence,
)
from .observed.evidence import Evidence as Evidence
from .observed.expectations import (
    ExpectedStop as ExpectedStop,
    expected_from_verdict as expected_from_verdict,
    prediction as prediction,
    unknown_program as unknown_program,
)
from .observed.instances import (
    COMPOSE_PREFIX as COMPOSE_PREFIX,
    Instance as Instance,
    InstanceCount as InstanceCount,
    count_instances as count_instances,
)
from .observed.judge import Outcome as Outcome, fate_of as fate_of, judge as judge
from .observed.merging import merge_evidence as merge_evidence
from .observed.stop_lines import parse_container_name as parse_container_name, parse_stop_line as parse_stop_line
from .observed.stops import is_evidence as is_evidence, stops_in as stops_in
from .platforms import (
    all_platforms as all_platforms,
    any_config as any_config,
    default_grace as default_grace,
    home_of as home_of,
    is_source as is_source,
    source_kinds as source_kinds,
)
from .render import (
    FORMATS as FORMATS,
    Terminal as Terminal,
    render_in_pieces as render_in_pieces,
    render_report as render_report,
)
from .render.baseline import NO_BASELINE as NO_BASELINE, Baseline as Baseline
from .render.exit_status import FAIL_ON as FAIL_ON, exit_status as exit_status
from .render.page import Page as Page, harmless as harmless
from .render.rulebook import (
    rule_as_markdown as rule_as_markdown,
    rule_as_text as rule_as_text,
    rules_as_markdown as rules_as_markdown,
    rules_as_text as rules_as_text,
)
from .render.tables import we_assumed as we_assumed
from .render.text import after_fix as after_fix
from .review.analysis import Analysis as Analysis, analyse as analyse, preview as preview
from .review.changes.applying import apply_changes as apply_changes
from .review.changes.diffs import hunks as hunks, lines_of as lines_of, unified_diff as unified_diff
from .review.documents import already_applied as already_applied, same_settings as same_settings
from .review.kept_files import app_folders as app_folders, files_to_keep as files_to_keep
from .review.masked_edits import files_needed as files_needed
from .review.model import Model as Model
from .review.pipeline import check as check
from .review.reading import precheck as precheck, read as read
from .review.redaction import mask_again as mask_again, mask_command as mask_command
from .review.rendering import (
    RenderError as RenderError,
    RenderJob as RenderJob,
    folders_named_by as folders_named_by,
    read_rendered as read_rendered,
)
from .review.report.conclusion import conclude as conclude, report_on as report_on
from .review.report.draft import RULES_VERSION as RULES_VERSION, short_report as short_report
from .review.report.summary import summarise as summarise
from .review.report.timeline import (
    ASSUMED_BOOT_SECONDS as ASSUMED_BOOT_SECONDS,
    Deploy as Deploy,
    Lane as Lane,
    Span as Span,
    simulate_deploys as simulate_deploys,
)
from .review.schema import (
    AdviceRow as AdviceRow,
    AnswerRow as AnswerRow,
    Bar as Bar,
    ChangeRow as ChangeRow,
    CitationRow as CitationRow,
    ClaimRow as ClaimRow,
    FactRow as FactRow,
    FindingRow as FindingRow,
    GapRow as GapRow,
    Hunk as Hunk,
    LaneRow as LaneRow,
    MigrationRunRow as MigrationRunRow,
    NotReviewed as NotReviewed,
    PolicyRow as PolicyRow,
    ProblemRow as ProblemRow,
    QuestionRow as QuestionRow,
    Rationale as Rationale,
    ReleaseChangeRow as ReleaseChangeRow,
    ReleaseRow as ReleaseRow,
    Report as Report,
    RolloutRow as RolloutRow,
    Row as Row,
    ScheduleRow as ScheduleRow,
    ServiceRow as ServiceRow,
    Status as Status,
    Summary as Summary,
    Verdict as Verdict,
)
from .review.search import (
    Candidate as Candidate,
    ConfigPath as ConfigPath,
    Likelihood as Likelihood,
    Search as Search,
    environment_of as environment_of,
    has_usual_name as has_usual_name,
    is_overlay as is_overlay,
    platform_of as platform_of,
    search as search,
)
from .review.teamfile import TEAM_FILE_NAME as TEAM_FILE_NAME, TeamFile as TeamFile, read_team_file as read_team_file
from .review.teamfile.parser import read_declaration as read_declaration
from .review.teamfile.writer import write_team_file as write_team_file
from .review.waivers import WaiverTerms as WaiverTerms, waive as waive, wanted_changes as wanted_changes
from .rules import SYMPTOMS as SYMPTOMS, Rule as Rule, all_rules as all_rules
from .runtimes.images import image_reference as image_reference
