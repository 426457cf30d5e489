"""The table of tools, in the order of the menu and the toolbar."""

from .box import BoxTool
from .guides import Cut, RefineBrush, Ruler
from .lasso import Lasso
from .painting import Brush, Eraser, ExactBrush
from .select import Select
from .tool import Tool

TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        Select,
        BoxTool,
        Brush,
        Eraser,
        ExactBrush,
        Lasso,
        RefineBrush,
        Cut,
        Ruler,
    )
}
