import re

from nebula_review.engine.platforms.base import layout
from nebula_review.engine.platforms.base.layout import Likelihood


class Layout(layout.FolderLayout):
    likelihood = Likelihood.YES

    suffixes = (".json", ".yaml", ".yml")

    def may_be_config(self, path: str) -> bool:
        """A repository can hold thousands of JSON files."""
        if path.endswith(".json"):
            return re.search(r"(?i)task|service|\b(?:aws|ecs|deploy|fargate)|-td\b", path) is not None
        return super().may_be_config(path)
