"""People: their accounts, sign-in and API tokens.

`oidc` is imported on first use, so that a site without single sign-on never loads Authlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
