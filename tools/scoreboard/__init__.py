"""The parts of tools/field. docs/contributing/testing.md says how they are used."""
