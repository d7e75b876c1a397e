"""usage: python3 -m from_help PROGRAM SHARE_FOLDER"""

import gzip
import sys
from pathlib import Path

from . import completion, manual_page
from .help import read_program

program = read_program(Path(sys.argv[1]))
files = {
    "man/man1/relight.1.gz": gzip.compress(manual_page.roff(program).encode(), mtime=0),
    "bash-completion/completions/relight": completion.bash(program).encode(),
    "zsh/site-functions/_relight": completion.zsh(program).encode(),
}
for name, content in files.items():
    path = Path(sys.argv[2], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
