import sys
from . import programs
for name in sys.argv[2:]:
    programs.install(name)
