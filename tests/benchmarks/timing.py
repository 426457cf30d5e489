"""How the benchmarks take a time and a peak of memory."""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path


def timed(function, *arguments, **options):
    """The seconds that the call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def command(*arguments):
    """Run the installed `scribblecut` in a process of its own."""
    program = shutil.which("scribblecut", path=Path(sys.executable).parent)
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


def peak_megabytes():
    """The most memory that this process has held. Needs Linux."""
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
