from .logs import read_log as read_log
from .model_file import load as load
from .model_file import save as save
from .table import read_table as read_table
