from docs.generate.markdown import codes, document, table
from nebula_review.engine.base.catalogue import all_entries


def page() -> str:
    programs = all_entries()
    guide = (
        f"These {len(programs)} programs are known by their image or command. Their roles are model-labelled from the "
        "source that each entry cites. [Runtimes](runtimes.md#other-programs) says what a role does to a review. "
        "An image is known on any registry or mirror, and `*/` stands for any publisher."
    )
    blocks = []
    for role in sorted({program.role for program in programs}):
        rows = (
            (
                f"{entry.name} {entry.does}",
                codes((*entry.images, *entry.programs, *(f"{call}()" for call in entry.calls))),
            )
            for entry in programs
            if entry.role == role
        )
        blocks += [f"## {role.capitalize()}", table(("Program", "Images, commands and Python calls"), rows)]
    return document("Known images", "`nebula_review/engine/base/catalogue.toml`", guide, *blocks)
