"""The window.

A stroke goes from `canvas.pointer` through `editing` to the `editor`, which hands it to the
document and to the `background.solver_thread`. The `presenter` turns each result into a scene for
the canvas, and the `autosaver` saves it. `commands` has every key, and `main_window` joins the
parts.
"""
