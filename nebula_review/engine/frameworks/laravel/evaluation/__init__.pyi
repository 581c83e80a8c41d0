from .events import Event as Event
from .interpreter import LaravelInterpreter as LaravelInterpreter
from .jobs import read_jobs as read_jobs
from .schedule import read_schedule as read_schedule
