"""The process that reads one file. `inspection.py` starts it."""

import sys

from doubleloop.data.inspection import answer_request

answer_request(*sys.argv[1:])
