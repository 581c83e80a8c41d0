"""`python SCRIPT` and `ruby SCRIPT`: the script is the program."""

from nebula_review.engine.programs import Program
from nebula_review.engine.runtimes import Launch, recognise, runtime

_TAKE_A_VALUE = ("-W", "-X", "-I", "-r")
_INLINE_CODE = ("-c", "-e")


@runtime("python", "ruby")
def script(launch: Launch) -> Program | None:
    argv, start = launch.argv, 1
    while start < len(argv) and argv[start].startswith("-"):
        if argv[start] in _INLINE_CODE:
            return None
        start += 2 if argv[start] in _TAKE_A_VALUE else 1
    program = recognise(launch._replace(argv=argv[start:]))
    if program and program.migration:
        return program._replace(migration=program.migration._replace(command=argv))
    return program
