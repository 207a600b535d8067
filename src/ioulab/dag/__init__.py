"""What the Snakefile needs: its plan, the bodies of its rules, and a way to start it."""
