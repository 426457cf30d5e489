"""The styles of generated strokes, apart from NumPy so that `--help` can list them at once."""

STYLES = ("scribbles", "dots", "loops", "sloppy", "foreground")
