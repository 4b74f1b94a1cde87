"""A command parses, calls a package and prints. It does not reach into the package."""

import ast
from pathlib import Path

from evidencedesk import cli


def test_no_command_imports_another_packages_private_module():
    imported = {
        (path.name, node.module)
        for path in Path(cli.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and "._" in node.module
    }
    allowed = ("evidencedesk._common", "evidencedesk.cli")
    assert imported
    assert [found for found in imported if not found[1].startswith(allowed)] == []
