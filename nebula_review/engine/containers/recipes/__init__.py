"""Where a repository says how it builds its images: CI workflows, build scripts and other Compose files.

Few configs need this, so the names in `__init__.pyi` are imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
