"""The process that reads one file: `python -m doubleloop.data PARENT_PID REQUEST ANSWER`. `inspection.py` starts it."""

import sys

from doubleloop.data.inspection import answer_request
from doubleloop.processes import die_with_parent

die_with_parent(int(sys.argv[1]))
answer_request(*sys.argv[2:])
