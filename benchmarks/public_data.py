"""Where the public data sets are. They are not part of the project."""

import os
from pathlib import Path

PUBLIC_DATA = Path(os.environ.get("GRAINQC_PUBLIC_DATA", Path(__file__).parents[2] / "shared" / "data"))
