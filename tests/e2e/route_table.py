"""The routes of `serve`, read from its source so that no test can overlook a new one."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "coordinator/serve/routes.c"
ROW = r'{"([A-Z]+)",\s+(API_ROOT )?"([^"]+)",\s+({[^}]*})?'


def read_routes():
    """The names of the query parameters, by method and path."""
    return {
        (method, f"/api/v1{path}" if root else path): set(re.findall(r'"(\w+)"', query))
        for method, root, path, query in re.findall(ROW, SOURCE.read_text())
    }
