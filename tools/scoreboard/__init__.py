"""The parts of tools/field. docs/scoreboard.md describes the cases and how they are scored."""
