"""Whether the commands of a build give PHP its pcntl extension."""

import posixpath
import re
from itertools import pairwise

from nebula_review.engine.base.patterns import lazy_pattern
from nebula_review.engine.model.deployment import UNSEEN, Argv

_INSTALLERS = ("docker-php-ext-install", "install-php-extensions")
_PACKAGE_MANAGERS = ("apt-get", "apt", "apk")
_SHELLS = ("sh", "bash")
# Debian builds pcntl into the command-line PHP; Alpine has a package for it.
_PACKAGE = lazy_pattern(r"php[0-9.]*-(pcntl|process)|php([0-9]\.[0-9])?-cli")


def installs_pcntl(argv: Argv) -> bool | None:
    """None where this command may install it, through something that we cannot see."""
    names = [posixpath.basename(word) for word in argv]
    if any(name in _INSTALLERS for name in names) and names[0] not in ("chmod", "chown", "curl", "wget"):
        if any(re.fullmatch(r"pcntl(-.*)?", word) for word in argv):
            return True
        # `-j$(nproc)` hides a number; `xargs` and `@composer` lists hide names.
        hidden = (UNSEEN in word for before, word in pairwise(argv) if "-j" not in (before, word[:2]))
        return None if names[0] == "xargs" or any(hidden) else False
    if names[0] in _PACKAGE_MANAGERS:
        return any(_PACKAGE.fullmatch(word.partition("=")[0].replace(UNSEEN, "8.0")) for word in argv)
    if "--enable-pcntl" in argv and names[0] == "configure":
        return True
    if names[0] != "docker-php-ext-configure" and any("pcntl" in word for word in argv):
        return None
    return None if names[0] in _SHELLS or names[0].endswith(".sh") or names[0] == UNSEEN else False
