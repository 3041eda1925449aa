"""The reports' format."""


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
