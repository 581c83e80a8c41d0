from pathlib import Path

from docs.generate import commands, images, limits, routes
from nebula_review.engine import rules_as_markdown
from nebula_review.engine.containers.invocation import wrapper
from nebula_review.engine.runtimes import runtime
from nebula_review.engine.runtimes.laravel.artisan import artisan_command

DOCS = Path(__file__).parents[1]
PAGES = {
    DOCS / "commands.md": commands.page,
    DOCS / "images.md": images.page,
    DOCS / "limits.md": limits.page,
    DOCS / "routes.md": routes.page,
    DOCS / "rules.md": rules_as_markdown,
    runtime.index_path: runtime.current_index,
    artisan_command.index_path: artisan_command.current_index,
    wrapper.index_path: wrapper.current_index,
}
