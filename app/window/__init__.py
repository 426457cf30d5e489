"""The window, which is a view of a `Project`.

A stroke goes from `canvas.pointer` through its tool to the `editor`, which hands it to the
document. The project solves and saves it, and the `presenter` turns each result into a scene for
the canvas. `commands` has every key, and `main_window` joins the parts.
"""
