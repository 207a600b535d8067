"""What the Snakefile needs: its plan, the bodies of its rules, and a way to start it."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
WORKFLOW = (_PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parents[1]) / "workflow"
# For the `module` statement of another workflow.
SNAKEFILE = str(WORKFLOW / "Snakefile")
