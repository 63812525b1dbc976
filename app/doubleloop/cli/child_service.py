"""The program that `local_service` starts: the command after its first argument, which is the parent's process id."""

import sys

from doubleloop.cli.main import main
from doubleloop.processes import die_with_parent

if __name__ == "__main__":
    die_with_parent(int(sys.argv[1]), gracefully=True)
    main(sys.argv[2:])
