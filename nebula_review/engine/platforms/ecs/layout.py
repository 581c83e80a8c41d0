import re
from collections.abc import Iterator, Mapping

from nebula_review.engine.base.inputs import Tree
from nebula_review.engine.platforms.base import layout
from nebula_review.engine.platforms.base.layout import Candidate, Likelihood


class Layout(layout.FolderLayout):
    likelihood = Likelihood.YES

    suffixes = (".json", ".yaml", ".yml")

    def may_be_config(self, path: str) -> bool:
        """A repository can hold thousands of JSON files."""
        if path.endswith(".json"):
            return re.search(r"(?i)task|service|\b(?:aws|ecs|deploy|fargate)|-td\b", path) is not None
        return super().may_be_config(path)

    def candidates(self, texts: Mapping[str, str], tree: Tree) -> Iterator[Candidate]:
        for candidate in super().candidates(texts, tree):
            # The image is often filled in at deploy time, but a container that can run has a name.
            yield candidate._replace(lacks_app=not any("name" in texts[path].lower() for path in candidate.paths))
