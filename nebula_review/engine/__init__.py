"""The review engine: files in, a report out. It is plain Python, and runs nothing that it is given.

A review is `read`, then `analyse` for each workload, then `conclude`. The service spreads those steps over tasks, and
`check` does them in a row.

`__init__.pyi` lists the public API. The service and the command line import nothing else from the engine.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
