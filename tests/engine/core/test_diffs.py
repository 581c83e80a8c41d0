import subprocess

import pytest

from nebula_review.engine.diffs import hunks, patch
from tests.support.programs import require


@pytest.mark.parametrize("name", ["services.toml", "deploy/my file.toml", 'café "live".toml', "back\\slash"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a = 1\nb = 2\n", b"a = 1\nb = 3\n"),
        (b"a = 1\r\nb = 2\r\n", b"a = 1\r\nb = 2\r\nc = 3\r\n"),
        (b"a = 1", b"a = 1\nb = 2"),
        ("\ufeffa = 1 # é\x0c\u2028\n".encode(), "\ufeffa = 2 # é\x0c\u2028\n".encode()),
    ],
)
def test_git_applies_the_patch_byte_for_byte(tmp_path, name, old, new):
    file = tmp_path / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(old)
    git = require("git", install="git")

    subprocess.run([git, "apply", "-"], input=patch({name: old}, {name: new}), cwd=tmp_path, check=True)

    assert file.read_bytes() == new


def test_an_unchanged_file_is_not_in_the_patch():
    assert patch({"a": b"x\n"}, {"a": b"x\n"}) == b""


def test_hunks_number_both_sides_and_keep_two_lines_of_context():
    (hunk,) = hunks("f", "1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\nfour\nmore\n5\n6\n7\n")
    assert [tuple(line.values()) for line in hunk["lines"]] == [
        ("context", 2, 2, "2"),
        ("context", 3, 3, "3"),
        ("removed", 4, None, "4"),
        ("added", None, 4, "four"),
        ("added", None, 5, "more"),
        ("context", 5, 6, "5"),
        ("context", 6, 7, "6"),
    ]
