"""For the installer: checks a configuration file, and prints each floor's model that exists."""

import sys
from pathlib import Path

from trodden.runtime.config import load_config
from trodden.runtime.errors import TroddenError
from trodden.runtime.storage.floors import floors_of

config, root = sys.argv[1:]
try:
    site = load_config(Path(config)).model.path
except (TroddenError, OSError) as error:
    sys.exit(f"trodden: {error}")
for path in floors_of(Path(site if site.startswith(f"{root}/") else root + site)).values():
    print(path)
