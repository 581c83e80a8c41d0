"""The syntax of each language that we read, with spans and splices. Nothing here runs what it reads.

A review needs few of the parsers and editors, so those in `__init__.pyi` are imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
