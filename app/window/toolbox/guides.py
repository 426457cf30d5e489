"""The tools that only show a line while they are dragged, and act when it is complete."""

from scribblecut.core.project.document import Document

from .tool import Tool


class RefineBrush(Tool):
    name, text, key, icon = "refine", "Re&fine Brush", "Shift+B", "refine"
    tip = (
        "Refine brush: paint over hair, spokes or other thin parts, to bring them into the cut-out"
    )
    hint = (
        "Paint over hair, spokes or other thin parts to bring them back. Right-drag rubs out what "
        "should not have come."
    )
    has_size, view = True, "cutout"

    def finish(self) -> None:
        editor = self.desk.editor
        if editor.page is None or editor.page.is_blank:
            self.desk.notices.say("Mark the object with the brush first, and then refine its edge.")
            return
        with editor.editing() as document:
            document.refine(self.points, self.radius, editor.index, erase=self.is_right_button)


class Cut(Tool):
    name, text, key = "cut", "&Cut in Two", "R"
    tip = "Cut: draw a line right across an object, to make two of it"
    hint = "Draw a line right across an object, to make two of it."

    def finish(self) -> None:
        index = self.desk.editor.index

        def cut(document: Document) -> None:
            if not document.cut(self.points, index):
                self.desk.notices.say("Nothing was cut. Draw right across an object, edge to edge.")

        self.desk.editor.amend_finished(cut)


class Ruler(Tool):
    name, text, key = "ruler", "Set Sc&ale", "M"
    tip = "Set the scale: drag along something of known length"
    hint = "Drag along something whose length you know, such as a ruler or a scale bar."

    def follow(self) -> None:
        self.points = (*self.points[:1], *self.points[1:][-1:])
        super().follow()

    def finish(self) -> None:
        if len(self.points) == 2:
            self.desk.scales.calibrate(*self.points)
