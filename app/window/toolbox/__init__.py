"""The tools. Each is one class, and `table.TOOLS` lists them for the menu, the toolbar and keys."""
